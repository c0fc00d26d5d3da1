#pragma once

#include "detect/sigma/detection.hpp"
#include "detect/sigma/problems.hpp"

namespace ww::detect::sigma {

/// Adds one search identifier to `detection`: a map of fields, a list of such maps, or keywords.
[[nodiscard]] NodeId read_selection(const Yaml& selection, Detection& detection, Problems& problems);

}  // namespace ww::detect::sigma
