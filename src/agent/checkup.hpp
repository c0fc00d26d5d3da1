// What `doctor` reports: which sensors work on this node, and how to mend the rest.
#pragma once

#include <vector>

#include "agent/config.hpp"

namespace ww::agent {

/// Really loads and attaches each sensor, but to a scope that no process is in.
[[nodiscard]] std::vector<SensorStatus> check_node(const Config& config);

}  // namespace ww::agent
