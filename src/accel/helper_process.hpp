// The monitor's handle on the helper process, of which there is at most one. See nvml_service.hpp for what
// the two say to each other.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "accel/monitor.hpp"
#include "base/fd.hpp"
#include "base/result.hpp"
#include "event/json.hpp"

namespace ww::accel {

class HelperProcess {
 public:
  /// Waits are cut short once `cancel` is readable.
  explicit HelperProcess(int cancel) : cancel_(cancel) {}
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() { stop(); }

  /// Call only after stop() has succeeded. The helper dies with the calling thread.
  [[nodiscard]] Result<> start(const std::string& program, const std::string& library);
  void request_poll();
  /// The next line of the answer. An error says how the helper hung, died or misspoke.
  [[nodiscard]] Result<Report> receive(Nanos deadline);
  /// Kills the helper, if there is one, and says whether it is gone. A process that is stuck in the driver
  /// outlives SIGKILL; then a later call may succeed.
  bool stop();

 private:
  Result<std::string> read_line(Nanos deadline);
  /// Waits a moment for the helper to end, and gives its wait status if it did.
  std::optional<int> reap();

  int cancel_;
  pid_t pid_ = -1;
  Fd socket_;
  std::string unread_;
  EventParser parser_;
};

}  // namespace ww::accel
