// Each engine's own way of writing down a container's names. A file that is missing or damaged gives an
// empty record.
#pragma once

#include <optional>
#include <string>

#include "workload/attribution/engine_files.hpp"

namespace ww::workload {

/// The annotations of containerd's CRI plug-in and of nerdctl.
[[nodiscard]] ContainerRecord from_containerd_annotations(const Bundle& bundle);
[[nodiscard]] ContainerRecord from_crio_annotations(const Bundle& bundle);
[[nodiscard]] ContainerRecord from_docker(const HostFiles& host, const std::string& data_root,
                                          const std::string& id);
/// `store` is a `DRIVER-containers` folder of containers/storage, which Podman and CRI-O use.
[[nodiscard]] ContainerRecord from_store(const HostFiles& host, const std::string& store,
                                         const std::string& id);
/// `dir` is one container's folder under runc's `--root`.
[[nodiscard]] std::optional<RuncState> read_runc_state(const HostFiles& host, const std::string& dir);

/// Where daemon.json puts Docker's data, and storage.conf that of Podman and CRI-O. Empty if they do not.
[[nodiscard]] std::string configured_docker_root(const HostFiles& host, const std::string& file);
[[nodiscard]] std::string configured_store_root(const HostFiles& host, const std::string& file);

}  // namespace ww::workload
