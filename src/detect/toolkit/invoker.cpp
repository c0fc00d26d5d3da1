#include "detect/toolkit/invoker.hpp"

#include <fmt/core.h>

#include "detect/detectors.hpp"

namespace ww::detect::toolkit {
namespace {

/// For this long after a legacy start, a node counts as using both paths.
constexpr Nanos mixed_for = day;

}  // namespace

bool InvokerJudge::judge_lineage(const Exec& exec, const ToolkitProgram& program, const Start* start,
                                 const workload::Lineage& lineage, std::vector<Signal>& out) {
  const std::string& name = program.binary->name;
  const std::string workload = workload_label(exec.event.workload.get());
  const auto raise = [&](Severity severity, std::string summary) {
    out.push_back(make_signal(Detection::unusual_invoker, severity, std::move(summary)));
  };

  if (start != nullptr && (start->kind == Start::Kind::runtime || start->kind == Start::Kind::launcher))
    return true;
  // A container names its own files, so there a runtime is known only by its work.
  if (start != nullptr && start->kind == Start::Kind::nested && start->made_container) return true;
  if (start != nullptr && start->made_container) {
    const std::string& runtime = start->entry.exe;
    if (reported_runtimes_.find(runtime) == nullptr) {
      reported_runtimes_.put(runtime, true);
      raise(Severity::low,
            fmt::format("{} was run for {} by {}, which starts containers but {}.", name, workload, runtime,
                        start->weakness.empty() ? "is not a listed runtime"
                                                : "is not root's alone: " + start->weakness));
    }
    return true;
  }

  const workload::Generation* self = lineage.find(exec.event.process->pid);
  const workload::Generation* invoker = self != nullptr ? self->parent.get() : nullptr;
  const std::string by =
      invoker != nullptr && !invoker->process->exe.empty() ? invoker->process->exe : "an unknown program";
  const bool own_copy = exec.data.own_root && program.file->place != Place::host;
  // In a container that can have no runtime of its own, what went before does not matter.
  const bool known = (invoker != nullptr && invoker->witnessed) ||
                     (exec.data.own_root && !own_copy && !exec.data.privileged);
  if (!known) {
    raise(
        Severity::low,
        fmt::format("{} did hook work as root for {}, started by {}, whose own start the agent did not see.",
                    name, workload, by));
  } else {
    raise(own_copy && !exec.data.privileged ? Severity::low : Severity::high,
          fmt::format("{} did hook work as root for {}, started by {} with no container runtime behind it.",
                      name, workload, by));
  }
  return false;
}

void InvokerJudge::judge(const Exec& exec, const ToolkitProgram& program, Start* start,
                         const workload::Lineage& lineage, const ToolkitSettings& settings,
                         std::vector<Signal>& out) {
  const bool is_start = judge_lineage(exec, program, start, lineage, out);
  if (exec.data.own_root || !program.hook_work) return;

  if (program.binary->role == catalog::ToolkitRole::cdi_hook) {
    if (is_start && !std::exchange(start->counted_as_cdi, true)) ++cdi_starts_;
    return;
  }
  const Nanos now = exec.event.ts;
  const bool mixed = last_legacy_start_ && now - *last_legacy_start_ < mixed_for;
  if (!mixed && cdi_starts_ >= settings.cdi_starts) {
    out.push_back(make_signal(
        Detection::legacy_on_cdi, Severity::low,
        fmt::format("The legacy {} ran for {} on a node whose last {} GPU container starts all used CDI.",
                    program.binary->name, workload_label(exec.event.workload.get()), cdi_starts_)));
  }
  if (is_start) {
    last_legacy_start_ = now;
    cdi_starts_ = 0;
  }
}

}  // namespace ww::detect::toolkit
