#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "accel/monitor.hpp"

namespace ww::accel {

/// Hands reports from the monitor's thread to the event thread.
class ReportQueue {
 public:
  static constexpr std::size_t capacity = 256;

  /// A status that equals the last one is left out. When the queue is full, its oldest sample makes room.
  void push(Report report);
  [[nodiscard]] std::vector<Report> take();
  /// See Monitor::first_status().
  [[nodiscard]] SensorStatus first_status(Nanos patience);
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable has_status_;
  std::vector<Report> reports_;
  std::optional<SensorStatus> status_;
  bool first_status_given_ = false;
  std::uint64_t dropped_ = 0;
};

}  // namespace ww::accel
