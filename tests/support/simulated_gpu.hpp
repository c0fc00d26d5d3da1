#pragma once

#include <string>

#include "support/toolkit.hpp"

namespace ww::test {

/// The stand-in NVML, showing a scene in the format of tests/sim/nvml/scene.hpp.
class SimulatedGpu {
 public:
  explicit SimulatedGpu(const std::string& scene) { show(scene); }

  void show(const std::string& scene) const;
  /// For the agent's configuration and environment.
  [[nodiscard]] static std::string config(const std::string& interval);
  [[nodiscard]] Words env() const { return {"WARPWATCH_SIM_NVML=" + dir_ / "scene"}; }

 private:
  TempDir dir_;
};

}  // namespace ww::test
