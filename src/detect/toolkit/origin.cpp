#include "detect/toolkit/origin.hpp"

#include <fmt/core.h>

#include "base/path.hpp"
#include "catalog/hook_options.hpp"
#include "detect/detectors.hpp"

namespace ww::detect::toolkit {
namespace {

/// What is wrong with a file wherever it lies, as the end of a sentence; or nothing.
std::string flaw_of(const FileTrust& file, const Exec& exec) {
  if (!file.weakness.empty()) return "which is not root's alone: " + file.weakness;
  if (file.place == Place::memory) return "which exists only in memory";
  if (file.place == Place::container && !exec.data.own_root)
    return "which is not the file that the host has at that path";
  return {};
}

/// Why the place of a toolkit program is wrong, as the end of a sentence; or nothing.
std::string misplacement_of(const FileTrust& file, const Exec& exec, const Start* start,
                            const ToolkitSettings& settings) {
  const std::optional<FileTrust>& link = exec.trust.requested;
  // A link that lends the toolkit's name to some other program is judged by where the link is.
  const bool borrowed_name =
      link && &file == &*link && catalog::toolkit().find_binary(file.resolved) == nullptr;
  if (!borrowed_name && is_toolkit_folder(folder_of(file.resolved), settings)) return {};
  // Root's own link in a trusted folder vouches for a target that is meant to last.
  if (!link || !link->weakness.empty() || link->resolved != file.resolved ||
      !is_toolkit_folder(folder_of(link->path), settings)) {
    return "which is outside the trusted toolkit folders";
  }
  const std::string_view place = bad_place(file, start != nullptr ? start->container_root : "", settings);
  return place.empty() ? "" : fmt::format("which resolves to a file {}", place);
}

void raise(const Exec& exec, const FileTrust& file, Severity severity, std::string_view flaw,
           std::vector<Signal>& out) {
  out.push_back(make_signal(Detection::foreign_binary, severity,
                            fmt::format("A hook for {} ran as root from {}, {}.",
                                        workload_label(exec.event.workload.get()), file.path, flaw)));
}

void judge_ldconfig_option(const Exec& exec, const Start* start, const ToolkitSettings& settings,
                           std::vector<Signal>& out) {
  const std::string_view option = catalog::ldconfig_option(exec.data.argv);
  for (const FileTrust& file : exec.trust.referenced) {
    if (file.path != option) continue;
    const std::string_view place = bad_place(file, start != nullptr ? start->container_root : "", settings);
    if (file.weakness.empty() && place.empty()) continue;
    out.push_back(make_signal(
        Detection::foreign_binary, Severity::high,
        fmt::format("A hook for {} was told to run {} as ldconfig, {}.",
                    workload_label(exec.event.workload.get()), file.path,
                    file.weakness.empty() ? fmt::format("which is {}", place) : flaw_of(file, exec))));
    return;
  }
}

}  // namespace

void judge_toolkit_origin(const Exec& exec, const ToolkitProgram& program, const Start* start,
                          const ToolkitSettings& settings, std::vector<Signal>& out) {
  const FileTrust& file = *program.file;
  std::string flaw = flaw_of(file, exec);
  if (flaw.empty()) flaw = misplacement_of(file, exec, start, settings);

  if (exec.data.own_root && file.place != Place::host) {
    const bool nested = start != nullptr && start->kind == Start::Kind::nested;
    if (!flaw.empty() || !nested) {
      raise(exec, file, !flaw.empty() && exec.data.privileged ? Severity::high : Severity::low,
            flaw.empty() ? "which is the container's own copy" : "the container's own copy, " + flaw, out);
    }
  } else if (!flaw.empty()) {
    raise(exec, file, Severity::high, flaw, out);
  } else if (flaw = flaw_of(exec.trust.exe, exec); !flaw.empty()) {
    raise(exec, exec.trust.exe, Severity::high, flaw, out);  // a sound script, but not a sound interpreter
  }
  judge_ldconfig_option(exec, start, settings, out);
}

void judge_other_origin(const Exec& exec, const Start& start, const ToolkitSettings& settings,
                        std::vector<Signal>& out) {
  if (exec.data.own_root) return;
  for (const FileTrust* file : {&exec.file(), &exec.trust.exe}) {
    std::string flaw = flaw_of(*file, exec);
    const std::string_view place = bad_place(*file, start.container_root, settings);
    if (flaw.empty() && !place.empty()) flaw = fmt::format("which is {}", place);
    if (!flaw.empty()) return raise(exec, *file, Severity::high, flaw, out);
  }
}

}  // namespace ww::detect::toolkit
