// Gathers the facts about files that the toolkit detectors need, since they may not look for themselves.
#pragma once

#include <string>
#include <vector>

#include "base/host_files.hpp"
#include "event/agent.hpp"
#include "event/process.hpp"

namespace ww::workload {

class TrustInspector {
 public:
  TrustInspector(HostFiles host, const ToolkitSettings& settings);

  /// Whether the program is named like a toolkit binary, runtime, launcher or container daemon, or runs from
  /// memory as runtimes do.
  [[nodiscard]] bool is_notable(const std::string& exe, const ProcessExec& exec) const;
  /// `when` is the time of the exec.
  [[nodiscard]] ExecTrust inspect(const std::string& exe, const ProcessExec& exec, Nanos when) const;

 private:
  [[nodiscard]] FileTrust inspect_exe(const std::string& exe, const ProcessExec& exec, Nanos when) const;

  HostFiles host_;
  std::vector<std::string> toolkit_folders_;
  std::vector<std::string> extra_runtimes_;
};

/// Whether a requested path names an open file or a running program, as `/proc/self/exe` and `/dev/fd/3` do.
[[nodiscard]] bool is_descriptor_path(std::string_view path);

}  // namespace ww::workload
