// What a cgroup's path alone says about the processes in it.
//
//   identify("/system.slice/docker-9e07….scope").runtime == "docker"
#pragma once

#include <string>
#include <string_view>

#include "event/workload.hpp"

namespace ww::workload {

/// Where a process is: paths within the hierarchies.
struct Cgroups {
  std::string v2;
  /// The first of freezer, devices, memory and pids that is mounted as v1 and where the process is not in the
  /// root. Empty on pure v2.
  std::string v1;

  bool operator==(const Cgroups&) const = default;
};

/// Reads the text of /proc/PID/cgroup. For `v1` it also falls back on systemd's own hierarchy.
[[nodiscard]] Cgroups parse_proc_cgroup(std::string_view text);

/// The path within its hierarchy of a folder under /sys/fs/cgroup. Any other path is returned as it is.
[[nodiscard]] std::string_view within_hierarchy(std::string_view folder);

/// Of nested containers and pods this gives the innermost, which a tenant may have named. Attributor checks
/// such claims against the node.
[[nodiscard]] Workload identify(std::string_view cgroup_path);

}  // namespace ww::workload
