#include "detect/toolkit/hook_children.hpp"

#include <algorithm>

#include "workload/exec_trust.hpp"

namespace ww::detect::toolkit {
namespace {

bool any_argument(const Exec& exec, bool (*holds)(const std::string&)) {
  const auto arguments = exec.arguments();
  return std::any_of(arguments.begin(), arguments.end(), holds);
}

bool is_wrapper_tool(const Exec& exec) {
  const catalog::Toolkit& toolkit = catalog::toolkit();
  if (exec.is_named(toolkit.wrapper_helpers)) return true;
  return exec.is_named(toolkit.wrapper_readers) && !any_argument(exec, [](const std::string& argument) {
           return argument.find('/') != std::string::npos && argument != "/proc/modules";
         });
}

}  // namespace

ChildKind classify_child(const Exec& exec, const Member& parent, const ToolkitSettings& settings) {
  const catalog::Toolkit& toolkit = catalog::toolkit();
  const std::vector<std::string>& argv = exec.data.argv;
  const bool in_script = !parent.script.empty();
  // A script's executable is the shell, and a second shell is not the hook again.
  if (!in_script && exec.data.file == parent.file) return ChildKind::same_program;

  // The worker enters the driver's root by chroot alone, and the container's by joining its mount namespace.
  const bool in_driver_root =
      parent.driver_root && parent.start && exec.data.mount_ns == parent.start->mount_ns;
  const auto sound = [&](const FileTrust& file) {
    const bool hosts =
        file.place == Place::host || parent.hook->nested || (in_driver_root && exec.data.own_root);
    return hosts && file.weakness.empty() &&
           bad_place(file, parent.start ? parent.start->container_root : "", settings).empty();
  };
  // A link gives the program its name, and so must be as sound as the file.
  const auto& link = exec.trust.requested;
  const bool installed =
      sound(exec.trust.exe) && (!link || (sound(*link) && sound({link->path, link->path, link->place})));
  if (parent.via_env && installed && std::count(argv.begin(), argv.end(), parent.script) > 0)
    return ChildKind::same_program;

  // Both paths run ldconfig from a sealed copy, through a descriptor, after they have entered the container's
  // root.
  const bool copy = exec.trust.exe.place == Place::memory || exec.data.deleted ||
                    catalog::is_named(exec.exe(), toolkit.ldconfig);
  if (copy && workload::is_descriptor_path(exec.data.path) && !argv.empty() &&
      catalog::is_named(argv[0], toolkit.ldconfig)) {
    return ChildKind::helper;
  }
  if (exec.is_named(toolkit.ldconfig)) {
    return installed            ? ChildKind::helper
           : exec.data.own_root ? ChildKind::containers_ldconfig
                                : ChildKind::stranger;
  }
  if (!installed) return ChildKind::stranger;
  if (exec.is_named(toolkit.module_loaders) && catalog::is_named(exec.exe(), toolkit.module_programs)) {
    const bool own_configuration = any_argument(exec, [](const std::string& argument) {
      return argument.starts_with("-C") || argument.starts_with("--config") ||
             argument.starts_with("--dirname") || argument == "-d";
    });
    return own_configuration ? ChildKind::stranger : ChildKind::module_loader;
  }
  return in_script && is_wrapper_tool(exec) ? ChildKind::helper : ChildKind::stranger;
}

}  // namespace ww::detect::toolkit
