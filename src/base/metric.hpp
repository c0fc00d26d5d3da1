#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ww {

/// One sample for /metrics. A name that ends in `_total` is a counter, and any other a gauge.
struct Metric {
  std::string name;
  std::string help;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;
};

}  // namespace ww
