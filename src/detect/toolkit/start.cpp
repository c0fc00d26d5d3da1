#include "detect/toolkit/start.hpp"

#include <fmt/core.h>

#include "base/path.hpp"
#include "detect/timeline.hpp"
#include "workload/attribution/runtime_call.hpp"

namespace ww::detect::toolkit {
namespace {

std::optional<workload::RuntimeCall> call_of(const Exec& exec) {
  return workload::parse_runtime_call(base_name(exec.exe()), exec.data.argv, exec.data.cwd);
}

std::shared_ptr<Member> starter(const Exec& exec, Start::Kind kind) {
  const auto call = call_of(exec);
  const bool runs_hooks = kind == Start::Kind::launcher || !call || call->creates() ||
                          call->verb == "start" || call->verb == "delete";
  auto start = std::make_shared<Start>(Start{
      .kind = kind,
      .entry = timeline_entry(exec.event, fmt::format("{} began to start {}.", base_name(exec.file().path),
                                                      workload_label(exec.event.workload.get()))),
      .root = exec.data.root,
      .mount_ns = exec.data.mount_ns,
      .env = exec.data.env,
      .container_env = exec.trust.container_env,
      .container_root = exec.trust.container_root,
      .container_volumes = exec.trust.container_volumes,
      .weakness = exec.trust.exe.weakness,
      .bundle = call ? call->bundle : "",
      .runs_hooks = runs_hooks});
  const Role role = kind == Start::Kind::launcher ? Role::launched : Role::runtime;
  return std::make_shared<Member>(Member{.role = role, .start = std::move(start), .file = exec.data.file});
}

}  // namespace

std::shared_ptr<const Member> listed_starter(const Exec& exec, const ToolkitSettings& settings) {
  if (is_runtime(exec, settings))
    return starter(exec, exec.data.own_root ? Start::Kind::nested : Start::Kind::runtime);
  return is_launcher(exec, settings) ? starter(exec, Start::Kind::launcher) : nullptr;
}

std::shared_ptr<const Member> unlisted_runtime(const Exec& exec) {
  // The agent records the container's root only if there was a bundle to read.
  const bool plausible =
      !exec.is_script() && exec.trust.exe.place == Place::host && !exec.trust.container_root.empty();
  return plausible ? starter(exec, Start::Kind::unlisted) : nullptr;
}

std::shared_ptr<const Member> runtime_from_outside(const Exec& exec) {
  if (exec.data.own_root || exec.trust.exe.place != Place::memory) return nullptr;
  auto member = starter(exec, Start::Kind::unlisted);
  member->start->made_container = true;
  member->start->mount_ns = 0;
  member->start->entry.exe = "a program outside the agent's scope";
  return member;
}

bool is_runtime_again(const ProcessExec& exec, const Member& runtime) {
  if (exec.file == runtime.file) return true;
  const bool own_descriptor = exec.path == "/proc/self/exe" || folder_of(exec.path) == "/proc/self/fd" ||
                              folder_of(exec.path) == "/dev/fd";
  return own_descriptor && exec.root == runtime.start->root;
}

bool enters_container(const ProcessExec& exec, const Start& start) {
  return exec.root != start.root || exec.ns_pid == 1;
}

}  // namespace ww::detect::toolkit
