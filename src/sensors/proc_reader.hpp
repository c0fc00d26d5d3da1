// Processes whose start the sensor did not see, from /proc.
#pragma once

#include <optional>
#include <vector>

#include "sensors/scope.hpp"
#include "workload/sighting.hpp"

namespace ww::sensors {

/// A sighting of ProcessFound. Nothing for a kernel thread, or a process that has ended.
[[nodiscard]] std::optional<workload::Sighting> read_process(Pid pid, const FileId& host_root);
/// All in the scope that started before `time` (since boot), parents first.
[[nodiscard]] std::vector<workload::Sighting> read_older_processes(const Scope& scope, Nanos time,
                                                                   const FileId& host_root);

}  // namespace ww::sensors
