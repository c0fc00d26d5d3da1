// One reading of one GPU.
#pragma once

#include <optional>
#include <string>

#include "accel/nvml_library.hpp"
#include "event/gpu.hpp"

namespace ww::accel::nvml {

/// What is kept of a GPU between readings.
struct Device {
  Gpu gpu;  ///< read once, and so still known when the GPU is lost
  unsigned long long last_seen = 0;
};

struct Reading {
  std::optional<GpuSample> sample;
  std::string trouble;  ///< why there is no sample, or why its processes have gaps; it names the GPU
  nvmlReturn_t error = NVML_SUCCESS;
};

[[nodiscard]] Reading read_device(const Library& library, Device& device);
[[nodiscard]] std::string read_driver_version(const Library& library);

}  // namespace ww::accel::nvml
