#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "event/process.hpp"

namespace ww::sensors {

/// The cgroup v2 subtree that sensors are confined to. By default, the whole node.
struct Scope {
  std::string dir;
  std::uint64_t cgroup_id = 0;

  [[nodiscard]] static Result<Scope> open(const std::string& dir);
  /// A scope that no process is in, to try a sensor without watching anyone.
  [[nodiscard]] static Scope nobody() { return {.cgroup_id = ~std::uint64_t{0}}; }

  [[nodiscard]] std::vector<Pid> processes() const;
  [[nodiscard]] bool contains(Pid pid) const;
};

}  // namespace ww::sensors
