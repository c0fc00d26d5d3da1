#pragma once

#include <string>
#include <vector>

#include "base/metric.hpp"

namespace ww::server {

/// The text format, with `warpwatch_` before each name that lacks it. Prometheus takes an empty label for an
/// absent one and rejects a repeated series, so empty labels are left out and the first of a series is kept.
[[nodiscard]] std::string prometheus_text(const std::vector<Metric>& metrics);

}  // namespace ww::server
