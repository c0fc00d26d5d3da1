#pragma once

#include <mutex>

namespace ww::store {

/// A mutex that its holder cannot take again ahead of a thread that waits. Queries run under it, and the
/// writer takes a turn when it needs a moment without them: SQLite's own locks are polled, and a busy reader
/// always wins them.
class Turns {
 public:
  void lock() {
    const std::lock_guard next_in_line(line_);
    turn_.lock();
  }
  void unlock() { turn_.unlock(); }

 private:
  std::mutex line_;
  std::mutex turn_;
};

}  // namespace ww::store
