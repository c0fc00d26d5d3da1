#include "server/node_state.hpp"

#include <algorithm>

namespace ww::server {
namespace {

std::string identity(const Gpu& gpu) {
  return !gpu.uuid.empty() ? gpu.uuid : !gpu.pci.empty() ? gpu.pci : std::to_string(gpu.index);
}

const Gpu& gpu_of(const GpuReading& reading) {
  return reading.sample.as<GpuSample>()->gpu;
}

}  // namespace

void NodeState::accept(const Event& event) {
  const std::lock_guard lock(mutex_);
  if (!event.node.empty() && event.node != node_) node_ = event.node;
  follow_gpus(event);
  if (const auto* started = event.as<AgentStarted>()) {
    for (const SensorStatus& sensor : started->sensors) sensors_.put(sensor.name, sensor);
  } else if (const auto* sensor = event.as<SensorStatus>()) {
    sensors_.put(sensor->name, *sensor);
  } else if (const auto* lost = event.as<EventsLost>()) {
    const bool fits = lost_by_sensor_.size() < max_sensors || lost_by_sensor_.contains(lost->sensor);
    lost_by_sensor_[fits ? lost->sensor : "other"] += lost->count;
  }
}

/// Nothing marks the last usage of a sample, so a reading is complete when something else arrives: at the
/// latest, the next Tick. An alert says nothing, since it follows whichever event raised it.
void NodeState::follow_gpus(const Event& event) {
  const auto* usage = event.as<GpuUsage>();
  if (pending_ && usage != nullptr && event.ts == pending_->sample.ts &&
      identity(usage->gpu) == identity(gpu_of(*pending_))) {
    if (pending_->workloads.size() < max_workloads) pending_->workloads.push_back(event);
    return;
  }
  if (pending_ && event.as<Alert>() == nullptr) publish();
  if (event.as<GpuSample>() != nullptr) pending_ = std::make_shared<GpuReading>(GpuReading{.sample = event});
}

void NodeState::publish() {
  const std::string key = identity(gpu_of(*pending_));
  if (const auto* before = gpus_.peek(key)) pending_->interval = pending_->sample.ts - (*before)->sample.ts;
  gpus_.put(key, std::exchange(pending_, nullptr));
}

NodeView NodeState::view() const {
  NodeView view;
  {
    const std::lock_guard lock(mutex_);
    view.node = node_;
    view.lost_by_sensor = lost_by_sensor_;
    for (const auto& [name, sensor] : sensors_) view.sensors.push_back(sensor);
    for (const auto& [key, reading] : gpus_) view.gpus.push_back(reading);
  }
  std::sort(view.sensors.begin(), view.sensors.end(),
            [](const SensorStatus& a, const SensorStatus& b) { return a.name < b.name; });
  std::sort(view.gpus.begin(), view.gpus.end(),
            [](const auto& a, const auto& b) { return gpu_of(*a).index < gpu_of(*b).index; });
  return view;
}

}  // namespace ww::server
