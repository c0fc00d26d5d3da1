// Rows that wait for the disk. Alerts and telemetry are bounded apart, so that no flood of events can cost an
// alert. The caller does the locking.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "store/rows.hpp"

namespace ww::store {

struct Batch {
  std::vector<AlertRow> alerts;
  std::vector<EventRow> events;
};

class Backlog {
 public:
  /// Each of the two kinds may take `capacity` bytes.
  explicit Backlog(std::size_t capacity) : capacity_(capacity) {}

  /// When there is no room, the new event is dropped.
  void add(EventRow row);
  /// Only the highest revision of an alert waits. When there is no room, less severe alerts are dropped.
  void add(AlertRow row);

  /// Up to about this much of each kind: the most severe alerts and the oldest events first.
  [[nodiscard]] Batch take(std::size_t alert_bytes, std::size_t event_bytes);
  /// Returns a batch that could not be written.
  void put_back(Batch batch);

  [[nodiscard]] std::size_t alerts() const;
  [[nodiscard]] std::size_t events() const { return events_.size(); }
  [[nodiscard]] std::size_t event_bytes() const { return event_bytes_; }
  [[nodiscard]] std::uint64_t dropped_alerts() const { return dropped_alerts_; }
  [[nodiscard]] std::uint64_t dropped_events() const { return dropped_events_; }

 private:
  using AlertsById = std::map<std::string, AlertRow>;

  AlertRow remove(AlertsById& lane, AlertsById::iterator position);

  std::size_t capacity_;
  std::array<AlertsById, severity_count> alerts_;
  std::deque<EventRow> events_;
  std::size_t alert_bytes_ = 0;
  std::size_t event_bytes_ = 0;
  std::uint64_t dropped_alerts_ = 0;
  std::uint64_t dropped_events_ = 0;
};

}  // namespace ww::store
