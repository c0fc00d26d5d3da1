// Loss and memory, with every core doing nothing but starting processes.
#include <fmt/core.h>

#include <algorithm>

#include "bench.hpp"
#include "bpftrace.hpp"
#include "load.hpp"
#include "support/running_agent.hpp"

namespace ww::bench {
namespace {

constexpr int steps = 10;

struct Outcome {
  std::uint64_t processes = 0;
  Nanos time = 0;
  std::vector<double> resident;  ///< after each step
};

Outcome drive(const std::string& cgroup, pid_t watcher, int processes) {
  const int cpus = usable_cpus();
  const int each = (processes + steps * cpus - 1) / (steps * cpus);
  Outcome outcome{.processes = static_cast<std::uint64_t>(each) * cpus * steps};
  for (int step = 0; step < steps; ++step) {
    outcome.time += exec_storm(cgroup, cpus, each);
    outcome.resident.push_back(resident_megabytes(watcher));
  }
  return outcome;
}

double peak(const Outcome& outcome) {
  return *std::max_element(outcome.resident.begin(), outcome.resident.end());
}

void print(std::string_view who, const Outcome& outcome, std::int64_t missing) {
  fmt::print(
      "  {:16} {:7} processes at {:5.0f}/s, {} events missing; resident {:.1f} MB after a tenth, {:.1f} at "
      "the end, {:.1f} at most\n",
      who, outcome.processes,
      static_cast<double>(outcome.processes) * second / static_cast<double>(outcome.time), missing,
      outcome.resident.front(), outcome.resident.back(), peak(outcome));
}

/// Returns the events missing from its output.
std::int64_t watch(const test::Words& command, int processes, Outcome& outcome) {
  const test::Scope scope;
  test::RunningAgent agent(scope, {.command = command});
  outcome = drive(scope.child("storm.service"), agent.process().pid(), processes);
  const std::string& path = agent.stop().path();
  std::int64_t missing = 0;
  for (const char* type : {"ProcessFork", "ProcessExec", "ProcessExit"}) {
    // The storm's own workers enter the scope already forked, and exit in it.
    const std::uint64_t workers = type == std::string_view("ProcessExit") ? steps * usable_cpus() : 0;
    missing += std::abs(static_cast<std::int64_t>(outcome.processes + workers -
                                                  count_lines(path, fmt::format(R"({{"type":"{}")", type))));
  }
  print("warpwatch " + command[0], outcome, missing);
  return missing + static_cast<std::int64_t>(count_lines(path, R"({"type":"EventsLost")"));
}

void watch_with_bpftrace(int processes) {
  const test::Scope scope;
  Bpftrace peer(scope.dir());
  const std::uint64_t before = count_lines(peer.output(), "exec ");
  const Outcome outcome = drive(scope.dir(), peer.process().pid(), processes);
  peer.process().stop(SIGINT);
  const auto seen = static_cast<std::int64_t>(count_lines(peer.output(), "fork ") +
                                              2 * (count_lines(peer.output(), "exec ") - before));
  print("bpftrace", outcome, 3 * static_cast<std::int64_t>(outcome.processes) - seen);
}

}  // namespace

bool storm() {
  fmt::print("storm: fork, exec and exit on all {} cores, every event written to a file\n", usable_cpus());
  Outcome agent;
  Outcome up;
  const test::TempDir data;
  const std::int64_t missing = watch({"agent", "--events"}, 200'000, agent);
  watch({"up", "--events", "--listen", "127.0.0.1:0", "--data-dir", data / "data"}, 50'000, up);
  watch_with_bpftrace(50'000);
  const bool whole = target("no event lost", missing == 0);
  const bool small = target("40 MB resident or less", peak(agent) <= 40);
  return target("flat (within 1 MB) over 200,000 processes",
                agent.resident.back() - agent.resident.front() <= 1) &&
         whole && small;
}

}  // namespace ww::bench
