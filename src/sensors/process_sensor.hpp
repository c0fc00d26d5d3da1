// Loads bpf/process.bpf.c, and reads what it reports.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/result.hpp"
#include "sensors/scope.hpp"
#include "workload/sighting.hpp"

namespace ww::sensors {

class ProcessSensor {
 public:
  static constexpr const char* name = "process";
  using Sink = std::function<void(workload::Sighting)>;

  struct Options {
    Scope scope;
    FileId host_root;            ///< as the kernel knows it
    std::size_t ring_bytes = 0;  ///< a power of two; 0 to choose by the number of CPUs
  };

  /// The error is the sensor's status: what was refused, and how to mend it.
  [[nodiscard]] static tl::expected<std::unique_ptr<ProcessSensor>, SensorStatus> attach(
      const Options& options);
  ~ProcessSensor();

  [[nodiscard]] static SensorStatus working();

  /// Sleeps until there is something urgent to read, or the time is up. Returns whether it is the former.
  bool wait(Nanos timeout);
  /// Reads a batch. Returns the time (since boot) up to which everything has now been read.
  Nanos read(const Sink& sink);
  /// Gives a sighting of EventsLost for each workload that has lost events since the last call.
  void report_losses(Nanos now, const Sink& sink);

 private:
  struct State;
  explicit ProcessSensor(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace ww::sensors
