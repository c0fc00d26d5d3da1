#pragma once

#include "base/fd.hpp"

namespace ww::agent {

/// Turns SIGTERM and SIGINT into a descriptor. It must be made before any thread, so that all inherit the
/// mask.
class StopSignal {
 public:
  StopSignal();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] bool raised() const;

 private:
  Fd fd_;
};

}  // namespace ww::agent
