#include "support/simulated_gpu.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "support/places.hpp"

namespace ww::test {

void SimulatedGpu::show(const std::string& scene) const {
  std::filesystem::rename(dir_.write("next", scene), dir_ / "scene");
}

std::string SimulatedGpu::config(const std::string& interval) {
  return fmt::format("gpu: {{interval: {}, library: '{}'}}\n", interval,
                     build_path("tests/sim/nvml/libnvidia-ml.so.1"));
}

}  // namespace ww::test
