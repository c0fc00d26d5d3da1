#pragma once

#include "detect/sigma/detection.hpp"
#include "detect/sigma/problems.hpp"

namespace ww::detect::sigma {

/// Reads a map of selections and the `condition` that joins them. `other_key` is a key that is neither.
[[nodiscard]] Detection read_detection(const Yaml& map, Problems& problems, std::string_view other_key = {});

}  // namespace ww::detect::sigma
