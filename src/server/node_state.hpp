// What is true of the node now, as far as this run's events have told.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/bounded_map.hpp"
#include "event/event.hpp"

namespace ww::server {

struct GpuReading {
  Event sample;                  ///< a GpuSample
  std::vector<Event> workloads;  ///< the GpuUsage events of the same instant
  Nanos interval = 0;            ///< since the reading before; 0 for the first
};

struct NodeView {
  std::string node;
  std::vector<SensorStatus> sensors;                    ///< by name
  std::map<std::string, std::uint64_t> lost_by_sensor;  ///< events
  std::vector<std::shared_ptr<const GpuReading>> gpus;  ///< by index
};

/// Safe for several threads.
class NodeState {
 public:
  void accept(const Event& event);
  [[nodiscard]] NodeView view() const;

 private:
  static constexpr std::size_t max_sensors = 256;
  static constexpr std::size_t max_gpus = 256;
  static constexpr std::size_t max_workloads = 1024;  // on one GPU

  void follow_gpus(const Event& event);
  void publish();

  mutable std::mutex mutex_;
  std::string node_;
  BoundedMap<std::string, SensorStatus> sensors_{max_sensors};
  std::map<std::string, std::uint64_t> lost_by_sensor_;
  BoundedMap<std::string, std::shared_ptr<const GpuReading>> gpus_{max_gpus};
  std::shared_ptr<GpuReading> pending_;  ///< hidden, since more of its workloads may follow
};

}  // namespace ww::server
