#include "store/backlog.hpp"

namespace ww::store {

void Backlog::add(EventRow row) {
  if (event_bytes_ + weight(row) > capacity_) {
    ++dropped_events_;
    return;
  }
  event_bytes_ += weight(row);
  events_.push_back(std::move(row));
}

void Backlog::add(AlertRow row) {
  bool replaces = false;
  for (AlertsById& lane : alerts_) {
    const auto waiting = lane.find(row.id);
    if (waiting == lane.end()) continue;
    if (waiting->second.revision >= row.revision) return;
    remove(lane, waiting);
    replaces = true;
  }
  const auto severity = static_cast<std::size_t>(row.severity);
  for (std::size_t lower = 0; lower < severity; ++lower) {
    while (alert_bytes_ + weight(row) > capacity_ && !alerts_[lower].empty()) {
      remove(alerts_[lower], alerts_[lower].begin());
      ++dropped_alerts_;
    }
  }
  // An alert that had a place keeps it as it grows, within a margin.
  if (alert_bytes_ + weight(row) > (replaces ? 2 * capacity_ : capacity_)) {
    ++dropped_alerts_;
    return;
  }
  alert_bytes_ += weight(row);
  std::string id = row.id;
  alerts_[severity].emplace(std::move(id), std::move(row));
}

AlertRow Backlog::remove(AlertsById& lane, AlertsById::iterator position) {
  alert_bytes_ -= weight(position->second);
  return std::move(lane.extract(position).mapped());
}

Batch Backlog::take(std::size_t alert_bytes, std::size_t event_bytes) {
  Batch batch;
  const std::size_t alert_bytes_before = alert_bytes_;
  for (std::size_t severity = severity_count; severity-- > 0;) {
    AlertsById& lane = alerts_[severity];
    while (!lane.empty() && alert_bytes_before - alert_bytes_ < alert_bytes) {
      batch.alerts.push_back(remove(lane, lane.begin()));
    }
  }
  const std::size_t event_bytes_before = event_bytes_;
  while (!events_.empty() && event_bytes_before - event_bytes_ < event_bytes) {
    event_bytes_ -= weight(events_.front());
    batch.events.push_back(std::move(events_.front()));
    events_.pop_front();
  }
  return batch;
}

void Backlog::put_back(Batch batch) {
  for (AlertRow& row : batch.alerts) add(std::move(row));
  // This can pass the capacity by one batch, and no further: nothing is added until there is room again.
  for (; !batch.events.empty(); batch.events.pop_back()) {
    event_bytes_ += weight(batch.events.back());
    events_.push_front(std::move(batch.events.back()));
  }
}

std::size_t Backlog::alerts() const {
  std::size_t count = 0;
  for (const AlertsById& lane : alerts_) count += lane.size();
  return count;
}

}  // namespace ww::store
