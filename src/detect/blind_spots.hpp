// Alerts on the agent's own failures to see, so that "all clear" never means "not looking".
#pragma once

#include <string>
#include <vector>

#include "base/bounded_map.hpp"
#include "detect/signal.hpp"

namespace ww::detect {

class BlindSpotDetector {
 public:
  void judge(const Event& event, std::vector<Signal>& out);

 private:
  /// Reports of loss, none long after the one before.
  struct Run {
    Nanos last = 0;
    std::uint32_t reports = 0;
  };

  BoundedMap<std::string, Run> runs_{1024};
};

}  // namespace ww::detect
