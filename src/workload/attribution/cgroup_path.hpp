// The naming schemes of container engines, the kubelet, Slurm, libvirt and systemd.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "event/workload.hpp"

namespace ww::workload {

/// A cgroup on a path at which something begins.
struct Layer {
  enum class Kind {
    user,  ///< a user's own systemd, below which that user makes cgroups at will
    pod,
    container,
    job,
    vm,
  };

  Kind kind = Kind::container;
  std::string id;
  std::string runtime;
  std::optional<std::uint32_t> uid;  ///< of a user, or of a job on cgroup v1
  std::string number;                ///< libvirt's, for a VM
  std::size_t end = 0;               ///< the length of this cgroup's own path
};

struct CgroupPath {
  std::string text;
  std::vector<Layer> layers;  ///< from the outermost
  /// The outermost service or scope. Those further down are named by the unit itself.
  std::string unit;
  std::size_t unit_end = 0;
  std::optional<std::uint32_t> login_uid;  ///< from `user-1000.slice`
};

[[nodiscard]] CgroupPath parse_cgroup_path(std::string_view text);

/// Sets the fields that `layer` determines.
void enter(Workload& workload, const CgroupPath& path, const Layer& layer);
/// Sets the fields of a workload that is a part of the host.
void enter_unit(Workload& workload, const CgroupPath& path);

/// The cgroup that an OCI `cgroupsPath` stands for, be it a path or systemd's `slice:prefix:name`. A relative
/// path stays relative.
[[nodiscard]] std::string expand_cgroups_path(std::string_view cgroups_path);

/// Whether others live in or below this cgroup as a matter of course: the root, a slice, `/docker`, a pod.
[[nodiscard]] bool is_common_ground(const CgroupPath& path);

/// 64 hexadecimal digits, as every engine makes them.
[[nodiscard]] bool is_engine_id(std::string_view text);

/// Text that a tenant may have chosen, made fit for an event.
[[nodiscard]] std::string tame(std::string_view text, std::size_t limit = 256);

}  // namespace ww::workload
