// What the detector remembers of runtimes, hooks and their descendants. It is handed down at each fork, so it
// outlasts the parents, the daemonising and the renaming that hide it in /proc.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "event/event.hpp"

namespace ww::detect::toolkit {

/// One run of a runtime or launcher.
struct Start {
  enum class Kind {
    runtime,
    nested,    ///< a runtime in a container, as with kind or Docker-in-Docker
    unlisted,  ///< behaves like a runtime, but is not known to be one
    launcher,
  };

  Kind kind = Kind::runtime;
  TimelineEntry entry;
  FileId root;
  std::uint32_t mount_ns = 0;
  std::vector<std::string> env;
  std::optional<std::vector<std::string>> container_env;
  std::string container_root;
  std::vector<std::string> container_volumes;
  std::string weakness;  ///< of the runtime's file
  std::string bundle;
  bool runs_hooks = true;       ///< not so for `runc exec`, `kill` or `state`
  bool made_container = false;  ///< it has put a process in another cgroup
  bool counted_as_cdi = false;
};

/// One run of a hook.
struct Hook {
  std::string name;
  Pid pid = 0;
  WorkloadPtr workload;
  TimelineEntry entry;
  bool judged = false;  ///< it is root on the host
  bool nested = false;  ///< it runs within a container
  std::optional<Nanos> ended;
};

enum class Role {
  runtime,      ///< up to the exec of the container's own program
  launched,     ///< below a launcher, or below another vendor's hook: may start toolkit hooks
  hook,         ///< a toolkit program, or something that one is expected to run
  module_load,  ///< modprobe, whose configuration may run anything
  escaped,
};

/// The program that a process is running. Forks share it.
struct Member {
  Role role = Role::runtime;
  std::shared_ptr<Start> start;
  std::shared_ptr<Hook> hook;
  FileId file;
  std::vector<std::string> env;
  std::string script;    ///< its path, if this is a wrapper script
  bool via_env = false;  ///< `#!/usr/bin/env`, which has yet to exec the real interpreter
  bool driver_root =
      false;  ///< a worker that was told of a driver in a container, which it enters to load modules
};

/// The container's start and the hook's, as far as they are known.
[[nodiscard]] inline std::vector<TimelineEntry> story_of(const Member& member) {
  std::vector<TimelineEntry> story;
  if (member.start) story.push_back(member.start->entry);
  if (member.hook) story.push_back(member.hook->entry);
  return story;
}

}  // namespace ww::detect::toolkit
