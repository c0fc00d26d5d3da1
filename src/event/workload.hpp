#pragma once

#include <boost/describe/class.hpp>
#include <memory>
#include <string>

namespace ww {

/// For whom a process runs. What is unknown is empty.
struct Workload {
  std::string runtime;  ///< docker, containerd, cri-o, podman, kata, lxc, runc, enroot, ..., or unknown
  std::string container_id;
  std::string container_name;
  std::string image;
  std::string pod_uid;
  std::string pod;
  std::string namespace_;
  std::string slurm_job;
  std::string vm;
  std::string unit;  ///< the systemd unit, for a process that is in none of the above
  std::string tenant;
  std::string cgroup;  ///< the workload's own cgroup; a process may be in one below it

  bool operator==(const Workload&) const = default;
};
BOOST_DESCRIBE_STRUCT(Workload, (),
                      (runtime, container_id, container_name, image, pod_uid, pod, namespace_, slurm_job, vm,
                       unit, tenant, cgroup))

using WorkloadPtr = std::shared_ptr<const Workload>;

/// Whether this is a container, pod, job or VM rather than a part of the host.
[[nodiscard]] bool is_guest(const Workload& workload);
/// The same for all events of one workload, before and after its names are known. `host` for none.
[[nodiscard]] std::string workload_key(const Workload* workload);
/// For a sentence: `pod ml/train-0`, `container web (9e07c1d2a3b4)`, `Slurm job 42`, `the host`.
[[nodiscard]] std::string workload_label(const Workload* workload);

}  // namespace ww
