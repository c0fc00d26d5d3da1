#include "workload/attribution/cgroups.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/text.hpp"
#include "workload/attribution/cgroup_path.hpp"
#include "workload/attribution/words.hpp"

namespace ww::workload {

Cgroups parse_proc_cgroup(std::string_view text) {
  constexpr std::array<std::string_view, 5> preferred{"freezer", "devices", "memory", "pids", "name=systemd"};
  Cgroups cgroups;
  auto best = preferred.end();
  for (const std::string_view line : split(text, "\n")) {
    // The path may hold colons of its own.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    std::string_view path = line.substr(second + 1);
    if (controllers.empty()) {
      constexpr std::string_view removed = " (deleted)";
      if (path.ends_with(removed)) path.remove_suffix(removed.size());
      cgroups.v2 = path;
    } else if (path != "/") {
      for (const std::string_view controller : split(controllers, ",")) {
        const auto rank = std::find(preferred.begin(), best, controller);
        if (rank == best) continue;
        best = rank;
        cgroups.v1 = path;
      }
    }
  }
  return cgroups;
}

std::string_view within_hierarchy(std::string_view folder) {
  constexpr std::string_view mount = "/sys/fs/cgroup";
  constexpr std::string_view hierarchies =
      "unified systemd blkio cpu cpuacct cpuset devices freezer hugetlb memory misc net_cls net_prio "
      "perf_event "
      "pids rdma";
  if (!is_within(folder, mount)) return folder;
  folder.remove_prefix(mount.size());
  // Controllers that are mounted together share a folder, such as `cpu,cpuacct`.
  if (!folder.empty() && is_one_of(folder.substr(1, folder.find_first_of("/,", 1) - 1), hierarchies)) {
    folder.remove_prefix(std::min(folder.find('/', 1), folder.size()));
  }
  return folder.empty() ? "/" : folder;
}

Workload identify(std::string_view cgroup_path) {
  const CgroupPath path = parse_cgroup_path(cgroup_path);
  Workload workload;
  for (const Layer& layer : path.layers) {
    // Slurm and libvirt work at the top. Further down, their names are somebody's imitation.
    const bool host_service = layer.kind == Layer::Kind::job || layer.kind == Layer::Kind::vm;
    if (!host_service || &layer == path.layers.data()) enter(workload, path, layer);
  }
  if (!is_guest(workload)) enter_unit(workload, path);
  return workload;
}

}  // namespace ww::workload
