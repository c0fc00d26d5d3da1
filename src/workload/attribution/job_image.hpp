// enroot and Apptainer make no cgroup and keep no record, so a Slurm job's image is read from what it runs.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace ww::workload {

struct JobImage {
  std::string runtime;  ///< enroot, apptainer or singularity
  std::string image;

  bool operator==(const JobImage&) const = default;
};

/// The image that a program runs in, according to its environment, or else the one that it is starting.
[[nodiscard]] std::optional<JobImage> find_job_image(std::span<const std::string> argv,
                                                     std::span<const std::string> env);

}  // namespace ww::workload
