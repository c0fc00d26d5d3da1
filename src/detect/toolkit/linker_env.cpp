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

/// A name without a slash is looked for in the host's library folders, which is how images name allocators.
bool is_library_name(std::string_view entry) {
  return entry.starts_with("lib") && entry.find(".so") != std::string_view::npos &&
         entry.find('/') == std::string_view::npos;
}

/// What is known of an absolute entry. The host's files say nothing of one that resolves in another root.
std::optional<FileTrust> file_of(const Subject& subject, std::string_view entry) {
  if (subject.exec.data.own_root) return FileTrust{std::string(entry), std::string(entry), Place::container};
  const std::vector<FileTrust>& files = subject.exec.trust.referenced;
  const auto file =
      std::find_if(files.begin(), files.end(), [&](const FileTrust& one) { return one.path == entry; });
  return file != files.end() ? std::optional(*file) : std::nullopt;
}

bool is_in_volume(const Subject& subject, const FileTrust& file) {
  if (subject.start == nullptr) return false;
  const std::vector<std::string>& volumes = subject.start->container_volumes;
  return std::any_of(volumes.begin(), volumes.end(), [&](const std::string& volume) {
    return volume != "/" && (is_within(file.resolved, volume) || is_within(file.path, volume));
  });
}

/// Why a tenant could be behind this entry, as the end of a sentence; or nothing.
std::string danger_of(const Subject& subject, std::string_view entry, bool search_path, bool daemons,
                      const ToolkitSettings& settings) {
  // The search path that containerd exports ends in a colon.
  if (entry.empty())
    return daemons && !works_in_image(subject) ? "" : "an empty entry means the working directory";
  if (!search_path && is_library_name(entry)) return {};
  if (!entry.starts_with('/')) return fmt::format("{} is a relative path", entry);
  const std::optional<FileTrust> file = file_of(subject, entry);
  if (!file) return fmt::format("{} could not be examined", entry);
  if (is_within(file->resolved, "/proc")) return fmt::format("{} goes through /proc", entry);
  if (!search_path && !daemons && is_in_volume(subject, *file))
    return fmt::format("{} is in a volume that the container can write to", entry);
  const std::string_view place =
      bad_place(*file, subject.start != nullptr ? subject.start->container_root : "", settings);
  // A daemon's own search path is the operator's choice, wherever it leads, as long as it is root's.
  if (!place.empty() && !(search_path && daemons && file->place == Place::host))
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
    const std::string danger = danger_of(subject, entry, search_path, source == Source::daemon, settings);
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
    raise(Severity::low, "it comes from the image, but names nothing that the container can have written");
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
