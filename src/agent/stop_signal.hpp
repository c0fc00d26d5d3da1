#pragma once

#include "base/fd.hpp"

namespace ww::agent {

/// Holds SIGTERM and SIGINT until they are asked for. It must be made before any thread, so that all inherit
/// the mask.
class StopSignal {
 public:
  StopSignal();

  [[nodiscard]] bool raised() const;

 private:
  Fd fd_;
};

}  // namespace ww::agent
