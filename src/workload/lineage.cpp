#include "workload/lineage.hpp"

#include "workload/packed_argv.hpp"

namespace ww::workload {
namespace {

constexpr std::uint32_t kept_ancestors = 16;
constexpr std::size_t kept_argv_bytes = 256;

/// A copy of the nearest `count` generations. Without it, a process that forks and exits in a loop would grow
/// one chain for ever.
std::shared_ptr<const Generation> nearest(const Generation& generation, std::uint32_t count) {
  auto copy = std::make_shared<Generation>(generation);
  copy->parent = count > 1 && generation.parent ? nearest(*generation.parent, count - 1) : nullptr;
  copy->depth = copy->parent ? copy->parent->depth + 1 : 0;
  return copy;
}

}  // namespace

Lineage::Link Lineage::link_to(std::optional<Pid> pid) const {
  const Link* link = pid ? live_.peek(*pid) : nullptr;
  return link != nullptr ? *link : nullptr;
}

void Lineage::add(Generation generation, Link parent) {
  if (parent && parent->depth >= 2 * kept_ancestors) parent = nearest(*parent, kept_ancestors);
  generation.depth = parent ? parent->depth + 1 : 0;
  generation.parent = std::move(parent);
  const Pid pid = generation.process->pid;
  live_.put(pid, std::make_shared<const Generation>(std::move(generation)));
}

void Lineage::apply(const Event& event) {
  if (exited_) live_.erase(*std::exchange(exited_, std::nullopt));
  if (!event.process) return;
  const Process& process = *event.process;

  if (event.as<ProcessExit>() != nullptr) {
    exited_ = process.pid;
  } else if (event.as<ProcessFork>() != nullptr) {
    Link parent = link_to(process.ppid);
    const bool witnessed = parent && parent->witnessed;
    add({.process = event.process, .workload = event.workload, .forked = true, .witnessed = witnessed},
        std::move(parent));
  } else if (const auto* exec = event.as<ProcessExec>()) {
    const Link before = link_to(process.pid);
    add({.process = event.process,
         .workload = event.workload,
         .argv = pack_argv(exec->argv, kept_argv_bytes),
         .witnessed = true},
        before && before->forked ? before->parent : before);
  } else if (const auto* found = event.as<ProcessFound>()) {
    add({.process = event.process,
         .workload = event.workload,
         .argv = pack_argv(found->program.argv, kept_argv_bytes),
         .witnessed = found->reason == Discovery::entered_scope},
        link_to(process.ppid));
  }
}

const Generation* Lineage::find(Pid pid) const {
  return link_to(pid).get();
}

std::vector<Ancestor> Lineage::ancestors(Pid pid) const {
  std::vector<Ancestor> chain;
  for (const Generation* at = find(pid); at != nullptr && chain.size() < kept_ancestors;
       at = at->parent.get()) {
    const Generation* started = at;
    while (started->forked && started->parent) started = started->parent.get();
    chain.push_back({at->process->pid, at->process->exe, unpack_argv(started->argv)});
  }
  return chain;
}

}  // namespace ww::workload
