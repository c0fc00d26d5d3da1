// What an exec is, as far as the toolkit goes. Names say what to check; only inodes say what to trust.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "catalog/toolkit.hpp"
#include "event/event.hpp"

namespace ww::detect::toolkit {

/// An exec of which the agent recorded an ExecTrust.
struct Exec {
  const Event& event;
  const ProcessExec& data;
  const ExecTrust& trust;

  [[nodiscard]] const std::string& exe() const { return event.process->exe; }
  [[nodiscard]] bool is_script() const { return !data.interpreter.empty(); }
  /// The file that holds the program: the script, if it is one.
  [[nodiscard]] const FileTrust& file() const {
    return is_script() && trust.requested ? *trust.requested : trust.exe;
  }
  /// Those after the program's name, and after the interpreter's.
  [[nodiscard]] std::span<const std::string> arguments() const;
  /// Whether the executable, or the script or link that was asked for, has one of `names`.
  [[nodiscard]] bool is_named(const catalog::Names& names) const;
};

struct ToolkitProgram {
  const catalog::ToolkitBinary* binary = nullptr;
  const FileTrust* file = nullptr;  ///< the one that bears the name
  bool hook_work = false;
};

/// A hook or worker of the toolkit, by the name of its executable, script or link. A runtime passes argv[0]
/// from the spec, so where one is the invoker, that counts as well.
[[nodiscard]] std::optional<ToolkitProgram> toolkit_program(const Exec& exec, bool from_runtime);

/// The host's own file, which only root can change.
[[nodiscard]] bool is_roots(const FileTrust& file);
[[nodiscard]] bool is_toolkit_folder(std::string_view folder, const ToolkitSettings& settings);
/// `in a temporary folder`, `in a container's file system`, or nothing.
[[nodiscard]] std::string_view bad_place(const FileTrust& file, std::string_view container_root,
                                         const ToolkitSettings& settings);

/// A listed runtime, in a listed folder, in a file that only root can change. One in a container is judged by
/// the container's own folders.
[[nodiscard]] bool is_runtime(const Exec& exec, const ToolkitSettings& settings);
/// The hook script or starter of enroot, LXC or Apptainer, or what the operator has listed.
[[nodiscard]] bool is_launcher(const Exec& exec, const ToolkitSettings& settings);

}  // namespace ww::detect::toolkit
