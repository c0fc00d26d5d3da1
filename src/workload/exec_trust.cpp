#include "workload/exec_trust.hpp"

#include <algorithm>

#include "base/deadline.hpp"
#include "base/path.hpp"
#include "catalog/hook_options.hpp"
#include "catalog/toolkit.hpp"
#include "catalog/variables.hpp"
#include "workload/file_trust.hpp"

namespace ww::workload {
namespace {

constexpr std::size_t max_referenced = 512;
/// An image chooses these paths, and could lead us to a network file system that hangs.
constexpr Nanos referenced_patience = 500 * millisecond;
/// File times come from a clock that lags by up to one timer tick.
constexpr Nanos file_clock_lag = 10 * millisecond;

std::vector<std::string> concatenate(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// runc runs from a memfd, or from a detached mount of itself, whose path reads `/`.
bool is_in_memory(const std::string& exe, const ProcessExec& exec) {
  return exe == "/" || (exec.deleted && exe.starts_with("/memfd:"));
}

std::vector<std::string> referenced_paths(const ProcessExec& exec) {
  std::vector<std::string> paths;
  const auto add = [&](std::string_view path) {
    if (path.starts_with('/') && paths.size() < max_referenced &&
        std::count(paths.begin(), paths.end(), path) == 0)
      paths.emplace_back(path);
  };
  add(catalog::ldconfig_option(exec.argv));
  for (const std::string& assignment : exec.env) {
    if (const auto variable = catalog::as_linker_variable(assignment)) {
      for (const std::string_view entry : variable->entries()) add(entry);
    }
  }
  return paths;
}

std::vector<FileTrust> inspect_all(const HostFiles& host, const std::vector<std::string>& paths) {
  std::vector<FileTrust> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back(inspect_file(host, path).trust);
  return files;
}

}  // namespace

TrustInspector::TrustInspector(HostFiles host, const ToolkitSettings& settings)
    : host_(std::move(host)),
      toolkit_folders_(concatenate(catalog::toolkit().folders, settings.extra_dirs)),
      extra_runtimes_(settings.extra_runtimes) {}

bool TrustInspector::is_notable(const std::string& exe, const ProcessExec& exec) const {
  const catalog::Toolkit& toolkit = catalog::toolkit();
  const auto notable = [&](const std::string& path) {
    return toolkit.find_binary(path) != nullptr || catalog::is_named(path, toolkit.runtimes) ||
           catalog::is_named(path, toolkit.daemons) || toolkit.is_launcher(path) ||
           any_glob_matches(extra_runtimes_, path);
  };
  return is_in_memory(exe, exec) || notable(exe) || (exec.path != exe && notable(exec.path));
}

FileTrust TrustInspector::inspect_exe(const std::string& exe, const ProcessExec& exec, Nanos when) const {
  if (is_in_memory(exe, exec)) return {.path = exe, .place = Place::memory};
  const std::string own_weakness = weakness_of(exe, exec.file_uid, exec.file_mode);
  // A container chooses its paths, so they are followed on the host only where the host's programs live.
  const std::string_view folder = folder_of(exe);
  const bool follow = !exec.own_root || any_glob_matches(toolkit_folders_, folder) ||
                      any_glob_matches(catalog::toolkit().runtime_folders, folder);
  InspectedFile found = follow ? inspect_file(host_, exe) : InspectedFile{};
  const auto on_same_file_system = [&] {
    return found.status.id.dev == exec.file.dev ||
           kernel_file_id(found.status, host_.process_dir()).dev == exec.file.dev;
  };
  const auto is_same_file = [&] { return found.status.id.inode == exec.file.inode && on_same_file_system(); };

  // An upgrade may have replaced the file by the time we look.
  const bool replaced =
      exec.deleted || found.trust.place == Place::missing || found.status.changed >= when - file_clock_lag;
  const bool unexamined = found.trust.place == Place::missing && !found.trust.weakness.empty();
  if (is_same_file() || (!exec.own_root && (unexamined || (replaced && on_same_file_system())))) {
    found.trust.place = Place::host;
    if (!own_weakness.empty()) found.trust.weakness = own_weakness;
    return std::move(found.trust);
  }
  // A container may have the host's file mounted under another path.
  if (exec.own_root && catalog::toolkit().find_binary(exe) != nullptr) {
    for (const std::string& trusted : toolkit_folders_) {
      found = inspect_file(host_, absolute_from(trusted, base_name(exe)));
      if (is_same_file()) return std::move(found.trust);
    }
  }
  return {.path = exe, .resolved = exe, .place = Place::container, .weakness = own_weakness};
}

ExecTrust TrustInspector::inspect(const std::string& exe, const ProcessExec& exec, Nanos when) const {
  ExecTrust trust{.exe = inspect_exe(exe, exec, when)};
  if (!exec.path.empty() && exec.path != exe && !is_descriptor_path(exec.path)) {
    const std::string path = absolute_from(exec.cwd, exec.path);
    trust.requested = exec.own_root ? FileTrust{.path = path, .resolved = path, .place = Place::container}
                                    : inspect_file(host_, path).trust;
  }
  if (exec.own_root || !exec.host_root) return trust;
  if (std::vector<std::string> paths = referenced_paths(exec); !paths.empty()) {
    auto files = within_deadline(
        referenced_patience, [host = host_, paths = std::move(paths)] { return inspect_all(host, paths); });
    if (files) trust.referenced = std::move(*files);
  }
  return trust;
}

bool is_descriptor_path(std::string_view path) {
  return is_within(path, "/proc") || is_within(path, "/dev/fd");
}

}  // namespace ww::workload
