#include "detect/toolkit/program.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace ww::detect::toolkit {
namespace {

bool is_below_any(std::string_view path, const catalog::Names& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return is_within(path, folder); });
}

bool is_listed(const FileTrust& file, const catalog::Names& patterns) {
  return is_roots(file) &&
         (any_glob_matches(patterns, file.path) || any_glob_matches(patterns, file.resolved));
}

}  // namespace

std::span<const std::string> Exec::arguments() const {
  const std::span<const std::string> argv = data.argv;
  // The kernel puts the interpreter, and perhaps one option for it, before the script's path.
  const auto name = is_script() ? std::find(argv.begin(), argv.end(), data.path) : argv.begin();
  return name == argv.end() ? argv : argv.subspan(name - argv.begin() + 1);
}

bool Exec::is_named(const catalog::Names& names) const {
  return catalog::is_named(exe(), names) || catalog::is_named(data.path, names);
}

std::optional<ToolkitProgram> toolkit_program(const Exec& exec, bool from_runtime) {
  const catalog::Toolkit& toolkit = catalog::toolkit();
  const std::optional<FileTrust>& requested = exec.trust.requested;
  ToolkitProgram program{toolkit.find_binary(exec.exe()), &exec.trust.exe};
  if (program.binary == nullptr && requested)
    program = {toolkit.find_binary(requested->resolved), &*requested};
  if (program.binary == nullptr && requested) program = {toolkit.find_binary(requested->path), &*requested};
  if (program.binary == nullptr && from_runtime && !exec.data.argv.empty()) {
    program = {toolkit.find_binary(exec.data.argv[0]), &exec.file()};
  }
  if (program.binary == nullptr || program.binary->role == catalog::ToolkitRole::other) return std::nullopt;
  program.hook_work = program.binary->is_hook_work(exec.arguments(), exec.data.argv_truncated);
  return program;
}

bool is_roots(const FileTrust& file) {
  return file.place == Place::host && file.weakness.empty();
}

bool is_toolkit_folder(std::string_view folder, const ToolkitSettings& settings) {
  return any_glob_matches(catalog::toolkit().folders, folder) ||
         any_glob_matches(settings.extra_dirs, folder);
}

std::string_view bad_place(const FileTrust& file, std::string_view container_root,
                           const ToolkitSettings& settings) {
  const std::string& path = file.resolved;
  // Beside an overlay's `merged` is the layer that the container writes to.
  if (base_name(container_root) == "merged") container_root = folder_of(container_root);
  if (container_root.size() > 1 &&
      (is_within(path, container_root) || is_within(file.path, container_root))) {
    return "in the container's file system";
  }
  if (is_toolkit_folder(folder_of(path), settings) || is_toolkit_folder(path, settings)) return {};
  if (is_below_any(path, catalog::toolkit().container_folders)) return "in a container's file system";
  if (is_below_any(path, catalog::toolkit().temporary_folders)) return "in a temporary folder";
  return {};
}

bool is_runtime(const Exec& exec, const ToolkitSettings& settings) {
  const catalog::Toolkit& toolkit = catalog::toolkit();
  const FileTrust& exe = exec.trust.exe;
  if (exec.is_script() || !exe.weakness.empty()) return false;
  if (is_listed(exe, settings.extra_runtimes)) return true;
  const auto in_runtime_folder = [&](const std::string& path) {
    return catalog::is_named(path, toolkit.runtimes) &&
           any_glob_matches(toolkit.runtime_folders, folder_of(path));
  };
  if (exec.data.own_root) return exec.data.privileged && in_runtime_folder(exec.exe());
  // Distributions link /usr/bin/runc to a file of any name, anywhere.
  const std::optional<FileTrust>& link = exec.trust.requested;
  return is_roots(exe) &&
         (in_runtime_folder(exe.resolved) ||
          (link && is_roots(*link) && link->resolved == exe.resolved && in_runtime_folder(link->path)));
}

bool is_launcher(const Exec& exec, const ToolkitSettings& settings) {
  const FileTrust& file = exec.file();
  const catalog::Toolkit& toolkit = catalog::toolkit();
  const bool named = toolkit.is_launcher(file.path) || toolkit.is_launcher(file.resolved);
  return !exec.data.own_root && ((named && is_roots(file)) || is_listed(file, settings.extra_runtimes));
}

}  // namespace ww::detect::toolkit
