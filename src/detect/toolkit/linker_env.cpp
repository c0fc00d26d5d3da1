#include "detect/toolkit/linker_env.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "detect/detectors.hpp"

namespace ww::detect::toolkit {
namespace {

using Subject = LinkerEnvJudge::Subject;

bool contains(const std::vector<std::string>& texts, const std::string& text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

/// The GPU Operator's wrapper sets `LD_LIBRARY_PATH=<its folder>:$LD_LIBRARY_PATH`, or just the folder.
bool is_set_by_wrapper(const Subject& subject, const catalog::LinkerVariable& variable) {
  const Member* wrapper = subject.hook_before;
  if (wrapper == nullptr || wrapper->script.empty() || variable.name != catalog::library_path_variable)
    return false;
  const std::size_t colon = std::min(variable.value.find(':'), variable.value.size());
  const std::string_view first = variable.value.substr(0, colon);
  if (first != folder_of(wrapper->script) && first != folder_of(subject.exec.exe())) return false;
  const std::string_view rest = variable.value.substr(std::min(colon + 1, variable.value.size()));
  return rest.empty() || contains(wrapper->env, fmt::format("{}={}", variable.name, rest));
}

/// Under runc, a hook in the container's namespaces has the image as its working directory; others have the
/// bundle.
bool works_in_image(const Subject& subject) {
  const ProcessExec& exec = subject.exec.data;
  const Start& start = *subject.start;
  return exec.mount_ns != start.mount_ns && exec.cwd != start.bundle;
}

/// Why a tenant could be behind this entry, as the end of a sentence; or nothing.
std::string danger_of(const Subject& subject, std::string_view entry, bool lasting,
                      const ToolkitSettings& settings) {
  if (entry.empty()) return "an empty entry means the working directory";
  if (!entry.starts_with('/')) return fmt::format("{} is a relative path", entry);
  const std::vector<FileTrust>& files = subject.exec.trust.referenced;
  const auto file =
      std::find_if(files.begin(), files.end(), [&](const FileTrust& one) { return one.path == entry; });
  if (is_within(file != files.end() ? file->resolved : entry, "/proc"))
    return fmt::format("{} goes through /proc", entry);
  if (subject.exec.data.own_root) return {};  // the host's files say nothing of it
  if (file == files.end()) return "it has more entries than are examined";
  const std::string_view place =
      bad_place(*file, subject.start != nullptr ? subject.start->container_root : "", settings);
  if (!place.empty() && !(lasting && file->place == Place::host))
    return fmt::format("{} is {}", entry, place);
  return file->weakness;
}

Signal node_signal(Detection detection, std::string summary) {
  static const WorkloadPtr node = std::make_shared<const Workload>();
  Signal signal = make_signal(detection, Severity::low, std::move(summary));
  signal.workload = node;
  return signal;
}

}  // namespace

void LinkerEnvJudge::note_daemon(const Exec& exec) {
  for (const std::string& assignment : exec.data.env) daemon_variables_.put(assignment, true);
}

LinkerEnvJudge::Source LinkerEnvJudge::source_of(const Subject& subject,
                                                 const std::string& assignment) const {
  const Start* start = subject.start;
  if (start == nullptr) return Source::unexplained;
  const bool daemons = contains(start->env, assignment) || daemon_variables_.peek(assignment) != nullptr;
  const bool images = start->container_env && contains(*start->container_env, assignment);
  if (images && (!daemons || works_in_image(subject))) return Source::image;
  if (daemons) return Source::daemon;
  // With no bundle to compare with, go by what such a hook looks like: in the container's namespaces,
  // unsealed.
  const std::vector<std::string>& env = subject.exec.data.env;
  const bool sealed = std::any_of(env.begin(), env.end(), [](const std::string& other) {
    return other.starts_with(catalog::sealed_spec_variable);
  });
  return !start->container_env && !sealed && subject.exec.data.mount_ns != start->mount_ns
             ? Source::image
             : Source::unexplained;
}

void LinkerEnvJudge::judge_variable(const Subject& subject, const std::string& assignment,
                                    const catalog::LinkerVariable& variable, const ToolkitSettings& settings,
                                    std::vector<Signal>& out) {
  const Source source = source_of(subject, assignment);
  const bool search_path = variable.name == catalog::library_path_variable;
  const std::string shown = shorten(assignment, 200);
  const auto raise = [&](Severity severity, std::string_view why) {
    out.push_back(make_signal(Detection::linker_env, severity,
                              fmt::format("{} ran as root for {} with {}: {}.", subject.name,
                                          workload_label(subject.exec.event.workload.get()), shown, why)));
  };

  std::vector<std::string_view> entries = variable.entries();
  std::erase_if(entries,
                [&](std::string_view entry) { return any_glob_matches(settings.allowed_libraries, entry); });
  if (entries.empty()) return;
  for (const std::string_view entry : entries) {
    // A daemon's own search path is the operator's choice, wherever it leads, as long as it is root's. That
    // of containerd ends in a colon.
    if (entry.empty() && source == Source::daemon && !works_in_image(subject)) continue;
    const std::string danger = danger_of(subject, entry, search_path && source == Source::daemon, settings);
    if (!danger.empty()) return raise(Severity::critical, danger);
  }

  // From here on, only root can have put anything where the entries point.
  if (source == Source::daemon) {
    if (search_path) return;
    out.push_back(node_signal(
        Detection::linker_env,
        fmt::format("Hooks inherit {} from the container daemon; only root can change that file.", shown)));
  } else if (source == Source::image && search_path) {
    if (std::exchange(exposure_reported_, true)) return;
    out.push_back(node_signal(Detection::exposed_spec,
                              fmt::format("{} inherited {} from a container's image. That value is harmless, "
                                          "but another image's need not be.",
                                          subject.name, shown)));
  } else if (source == Source::image && variable.name == catalog::preload_variable) {
    raise(Severity::low, "it comes from the image, but on the host that path is missing or root's alone");
  } else if (subject.toolkit || source == Source::image) {
    raise(search_path ? Severity::high : Severity::critical,
          source == Source::image ? "it comes from the image"
                                  : "neither the runtime nor a toolkit wrapper explains it");
  }
}

void LinkerEnvJudge::judge(const Subject& subject, const ToolkitSettings& settings,
                           std::vector<Signal>& out) {
  const ProcessExec& exec = subject.exec.data;
  const std::size_t before = out.size();
  for (const std::string& assignment : exec.env) {
    const auto variable = catalog::as_linker_variable(assignment);
    if (!variable || is_set_by_wrapper(subject, *variable)) continue;
    if (subject.hook_before != nullptr && contains(subject.hook_before->env, assignment)) continue;
    judge_variable(subject, assignment, *variable, settings, out);
  }
  if (exec.env_truncated) {
    out.push_back(
        make_signal(Detection::linker_env, Severity::high,
                    fmt::format("{} ran as root for {} with linker variables too large or too many to check.",
                                subject.name, workload_label(subject.exec.event.workload.get()))));
  }
  if (exec.own_root && !exec.privileged) {  // all that it can harm is its own container
    for (std::size_t i = before; i < out.size(); ++i) out[i].severity = Severity::low;
  }
}

}  // namespace ww::detect::toolkit
