#include "detect/toolkit/detector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "catalog/hook_options.hpp"
#include "detect/detectors.hpp"
#include "detect/timeline.hpp"
#include "detect/toolkit/hook_children.hpp"
#include "detect/toolkit/origin.hpp"
#include "detect/toolkit/start.hpp"

namespace ww::detect::toolkit {
namespace {

/// After a loss, it may only be a child's exit that we have missed. By this time the agent has noticed that.
constexpr Nanos lost_exits_made_up = 90 * second;

std::shared_ptr<const Member> member_for(const Exec& exec, Role role, std::shared_ptr<Start> start,
                                         std::shared_ptr<Hook> hook) {
  return std::make_shared<const Member>(Member{.role = role,
                                               .start = std::move(start),
                                               .hook = std::move(hook),
                                               .file = exec.data.file,
                                               .env = exec.data.env,
                                               .script = exec.is_script() ? exec.data.path : "",
                                               .via_env = base_name(exec.data.interpreter) == "env",
                                               .driver_root = catalog::has_driver_root(exec.data.argv)});
}

std::shared_ptr<const Member> as_escaped(const Member& member) {
  return std::make_shared<const Member>(
      Member{.role = Role::escaped, .start = member.start, .hook = member.hook});
}

std::shared_ptr<Hook> hook_for(const Exec& exec, std::string_view name) {
  return std::make_shared<Hook>(
      Hook{.name = std::string(name),
           .pid = exec.event.process->pid,
           .workload = exec.event.workload,
           .entry = timeline_entry(exec.event, fmt::format("The hook {} started.", name)),
           .judged = exec.data.host_root && (!exec.data.own_root || exec.data.privileged),
           .nested = exec.data.own_root});
}

/// `deed` follows "a descendant of the hook". The signal belongs to the hook's container, wherever it is now.
Signal escape_signal(const Member& member, Severity severity, std::string_view deed) {
  const Hook& hook = *member.hook;
  Signal signal = make_signal(Detection::escape, severity,
                              fmt::format("A process of the hook {}, run as root for {}, {}.", hook.name,
                                          workload_label(hook.workload.get()), deed));
  signal.workload = hook.workload;
  signal.context = story_of(member);
  return signal;
}

}  // namespace

Detector::MemberPtr Detector::member(std::optional<Pid> pid) {
  const MemberPtr* found = pid && !members_.empty() ? members_.find(*pid) : nullptr;
  return found != nullptr ? *found : nullptr;
}

void Detector::set_member(Pid pid, MemberPtr member) {
  if (member) {
    members_.put(pid, std::move(member));
  } else if (!members_.empty()) {
    members_.erase(pid);
  }
}

void Detector::judge(const Event& event, const workload::Lineage& lineage, std::vector<Signal>& out) {
  if (event.as<Tick>() != nullptr) return find_lingerers(event.ts, lineage, out);
  // Losses from the hook ring belong to no workload.
  if (const auto* lost = event.as<EventsLost>();
      lost != nullptr && lost->sensor == "process" && !event.workload)
    last_loss_ = event.ts;
  if (!event.process) return;
  const Pid pid = event.process->pid;

  if (const auto* fork = event.as<ProcessFork>()) {
    set_member(pid, member(event.process->ppid));
    if (fork->new_cgroup) on_new_cgroup(event, out);
  } else if (const auto* exec = event.as<ProcessExec>()) {
    const MemberPtr before = member(pid);
    if (!before && !exec->trust) return;
    // A hook's child that has given up root is not inspected, and then nothing speaks for its file.
    const ExecTrust unknown{.exe = {.path = event.process->exe, .place = Place::container}};
    const std::size_t first = out.size();
    set_member(pid, on_exec({event, *exec, exec->trust ? *exec->trust : unknown}, before, lineage, out));
    for (std::size_t i = first; before && i < out.size(); ++i) {
      if (!out[i].workload) out[i].context = story_of(*before);
    }
  } else if (const auto* found = event.as<ProcessFound>()) {
    set_member(pid, found->program.trust
                        ? on_found({event, found->program, *found->program.trust}, found->reason)
                        : nullptr);
  } else if (event.as<ProcessCgroupMove>() != nullptr) {
    on_new_cgroup(event, out);
  } else if (event.as<ProcessExit>() != nullptr) {
    on_exit(event);
  }
}

Detector::MemberPtr Detector::recognise(const Exec& exec) {
  const bool guest = exec.event.workload && is_guest(*exec.event.workload);
  if (catalog::is_named(exec.exe(), catalog::toolkit().daemons) && exec.data.host_root && !guest &&
      is_roots(exec.trust.exe)) {
    linker_env_.note_daemon(exec);
  }
  return listed_starter(exec, settings_);
}

Detector::MemberPtr Detector::on_found(const Exec& exec, Discovery reason) {
  if (MemberPtr starter = recognise(exec)) return starter;
  return reason == Discovery::entered_scope ? runtime_from_outside(exec) : nullptr;
}

Detector::MemberPtr Detector::on_exec(const Exec& exec, MemberPtr before, const workload::Lineage& lineage,
                                      std::vector<Signal>& out) {
  if (before && before->hook) return within_hook(exec, before, lineage, out);
  if (before && before->role == Role::runtime && is_runtime_again(exec.data, *before)) {
    return member_for(exec, Role::runtime, before->start, nullptr);
  }
  if (before && (enters_container(exec.data, *before->start) || !before->start->runs_hooks)) before = nullptr;

  const bool from_runtime = before && before->role == Role::runtime;
  if (const auto program = toolkit_program(exec, from_runtime);
      program && (program->hook_work || from_runtime)) {
    return start_toolkit_hook(exec, *program, before.get(), lineage, out);
  }
  if (MemberPtr starter = recognise(exec)) return starter;
  if (from_runtime) return start_other_hook(exec, *before, out);
  return before ? before : unlisted_runtime(exec);
}

void Detector::judge_toolkit_program(const Exec& exec, const ToolkitProgram& program,
                                     const Member* hook_before, const Start* start,
                                     const workload::Lineage& lineage, std::vector<Signal>& out) {
  judge_toolkit_origin(exec, program, start, settings_, out);
  linker_env_.judge({exec, program.binary->name, hook_before, start, true}, settings_, out);

  // The worker enters the namespaces of `--pid`, which until the hooks are done is still a part of the
  // runtime.
  const auto target_pid = exec.data.own_root ? std::nullopt : catalog::pid_option(exec.data.argv);
  const workload::Generation* target = target_pid ? lineage.find(*target_pid) : nullptr;
  if (target != nullptr && target->witnessed && !member(target_pid) && target->workload &&
      !target->workload->container_id.empty()) {
    out.push_back(make_signal(Detection::unusual_invoker, Severity::high,
                              fmt::format("{} was aimed with --pid at {}, which is already running.",
                                          program.binary->name, workload_label(target->workload.get()))));
  }
}

Detector::MemberPtr Detector::start_toolkit_hook(const Exec& exec, const ToolkitProgram& program,
                                                 const Member* before, const workload::Lineage& lineage,
                                                 std::vector<Signal>& out) {
  const std::shared_ptr<Start> start = before != nullptr ? before->start : nullptr;
  if (exec.data.host_root) {
    judge_toolkit_program(exec, program, nullptr, start.get(), lineage, out);
    invoker_.judge(exec, program, start.get(), lineage, settings_, out);
  }
  return member_for(exec, Role::hook, start, hook_for(exec, program.binary->name));
}

Detector::MemberPtr Detector::start_other_hook(const Exec& exec, const Member& runtime,
                                               std::vector<Signal>& out) {
  const std::size_t first = out.size();
  const std::string_view name = base_name(exec.file().path);
  const Start& start = *runtime.start;
  if (exec.data.host_root && (start.kind != Start::Kind::unlisted || start.made_container)) {
    judge_other_origin(exec, start, settings_, out);
    linker_env_.judge({exec, name, nullptr, &start, false}, settings_, out);
  }
  // What another vendor's hook may run is not ours to say, unless it is already under suspicion.
  const bool suspect = std::any_of(out.begin() + static_cast<std::ptrdiff_t>(first), out.end(),
                                   [](const Signal& signal) { return signal.severity >= Severity::medium; });
  return suspect ? member_for(exec, Role::hook, runtime.start, hook_for(exec, name))
                 : member_for(exec, Role::launched, runtime.start, nullptr);
}

Detector::MemberPtr Detector::within_hook(const Exec& exec, const MemberPtr& before,
                                          const workload::Lineage& lineage, std::vector<Signal>& out) {
  if (!before->hook->judged || before->role == Role::module_load) return before;
  const auto as = [&](Role role) { return member_for(exec, role, before->start, before->hook); };
  ChildKind kind = ChildKind::stranger;
  if (before->role == Role::hook) {
    kind = classify_child(exec, *before, settings_);
    const auto program = kind == ChildKind::stranger ? toolkit_program(exec, false) : std::nullopt;
    if (program) {
      judge_toolkit_program(exec, *program, before.get(), before->start.get(), lineage, out);
      return as(Role::hook);
    }
  }
  switch (kind) {
    case ChildKind::same_program: {
      linker_env_.judge({exec, before->hook->name, before.get(), before->start.get(), true}, settings_, out);
      auto same = std::make_shared<Member>(*before);
      same->env = exec.data.env;
      same->via_env = false;
      return same;
    }
    case ChildKind::containers_ldconfig:
      out.push_back(escape_signal(*before, Severity::low,
                                  "ran the container's own ldconfig, as config.toml may allow"));
      return as(Role::hook);
    case ChildKind::helper:
      return as(Role::hook);
    case ChildKind::module_loader:
      return as(Role::module_load);
    case ChildKind::stranger:
      break;
  }
  out.push_back(escape_signal(*before, Severity::critical,
                              fmt::format("ran {}: {}", exec.file().path, command_text(exec.data))));
  return as_escaped(*before);
}

void Detector::on_new_cgroup(const Event& event, std::vector<Signal>& out) {
  const MemberPtr moved = member(event.process->pid);
  if (!moved) return;
  if (moved->role == Role::runtime) moved->start->made_container = true;
  const auto* move = event.as<ProcessCgroupMove>();
  if (move != nullptr && moved->hook && moved->hook->judged && moved->role != Role::module_load) {
    out.push_back(escape_signal(*moved, Severity::high, fmt::format("moved to the cgroup {}", move->to)));
  }
}

void Detector::on_exit(const Event& event) {
  const MemberPtr ended = member(event.process->pid);
  if (!ended) return;
  if (ended->hook && ended->hook->pid == event.process->pid && !ended->hook->ended)
    ended->hook->ended = event.ts;
  members_.erase(event.process->pid);
}

/// A preloaded library needs no exec: it can fork, and simply stay.
void Detector::find_lingerers(Nanos now, const workload::Lineage& lineage, std::vector<Signal>& out) {
  for (auto& [pid, lingerer] : members_) {
    if (lingerer->role != Role::hook) continue;
    const Hook& hook = *lingerer->hook;
    if (!hook.judged || hook.nested || !hook.ended || now - *hook.ended < settings_.linger) continue;
    if (last_loss_ >= hook.entry.ts && now - last_loss_ < lost_exits_made_up) continue;
    out.push_back(escape_signal(*lingerer, Severity::high, "is still running after the hook has ended"));
    if (const workload::Generation* generation = lineage.find(pid)) out.back().process = generation->process;
    lingerer = as_escaped(*lingerer);
  }
}

}  // namespace ww::detect::toolkit
