#pragma once

#include "event/event.hpp"
#include "workload/attribution/cgroups.hpp"

namespace ww::workload {

/// What a sensor saw, before it is placed in a lineage and a workload. Its times count from boot.
struct Sighting {
  Nanos ts = 0;
  Process process;  ///< pid 0 if there is none; `exe` only where the sensor read it
  Cgroups cgroups;
  FileId file;  ///< the executable that the process is running, to notice an exec that was lost
  Payload data;
  /// For a fork or cgroup move that may have brought the process into the scope: what it is running.
  std::unique_ptr<ProcessExec> program;
};

}  // namespace ww::workload
