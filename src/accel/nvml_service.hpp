// The helper process's side of the conversation with the monitor.
//
// Each byte on standard input asks for a poll. The answer is JSON Lines on standard output: a GpuSample for
// each GPU that could be read, then a SensorStatus. After a status that is blind or absent the helper ends,
// because only a new process can load a mended library. Absent means that NVML found no driver or no GPU.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.hpp"

namespace ww::accel {

inline constexpr unsigned max_gpus = 64;

/// Answers until standard input ends. The process is killed when `parent` dies.
[[nodiscard]] Result<> serve_nvml(const std::string& library_path, std::optional<pid_t> parent);

}  // namespace ww::accel
