// Who is on a GPU, and how much of it each process uses.
#pragma once

#include <vector>

#include "accel/nvml_library.hpp"
#include "event/gpu.hpp"

namespace ww::accel::nvml {

inline constexpr std::size_t max_processes = 4096;

struct Processes {
  std::vector<GpuProcess> list;       ///< by pid
  nvmlReturn_t error = NVML_SUCCESS;  ///< why the list may have gaps
};

/// `whole` is what the GPU as a whole is doing. `last_seen` is the time of the newest sample that has been
/// read from this GPU, or 0 at first; it is advanced.
[[nodiscard]] Processes read_processes(const Library& library, nvmlDevice_t device, const GpuUse& whole,
                                       unsigned long long& last_seen);

}  // namespace ww::accel::nvml
