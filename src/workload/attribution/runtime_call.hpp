// The command line of an OCI runtime: `runc --root /run/docker/runc create --bundle DIR ID`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ww::workload {

struct RuntimeCall {
  std::string runtime;  ///< runc, crun, runsc, youki, or else the program's name
  std::string verb;
  std::string id;
  std::string bundle;      ///< absolute; for a call that creates a container
  std::string state_root;  ///< absolute; empty for the runtime's default

  /// `create`, `run` or `restore`.
  [[nodiscard]] bool creates() const;
};

/// Nothing unless `argv` has a verb that works on one container, with its id. Runtimes get renamed and
/// wrapped, so any program name will do, and `systemctl start ssh` fits too: the caller judges the
/// executable.
[[nodiscard]] std::optional<RuntimeCall> parse_runtime_call(std::string_view program_name,
                                                            std::span<const std::string> argv,
                                                            std::string_view cwd);

}  // namespace ww::workload
