// What watching adds to one fork, exec and exit.
#include <fmt/core.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include <array>
#include <optional>

#include "bench.hpp"
#include "bpftrace.hpp"
#include "load.hpp"
#include "support/must.hpp"
#include "support/running_agent.hpp"

namespace ww::bench {
namespace {

constexpr int rounds = 7;
constexpr int execs = 3000;

/// Microseconds for each process, a value a round.
struct Costs {
  std::vector<double> wall, in_bpf, in_user;
};

/// While this is open, the kernel times BPF programs.
Fd time_bpf_programs() {
  bpf_attr attributes{};
  attributes.enable_stats.type = BPF_STATS_RUN_TIME;
  Fd fd(static_cast<int>(::syscall(SYS_bpf, BPF_ENABLE_STATS, &attributes, sizeof attributes)));
  test::must(static_cast<bool>(fd), "turn on BPF statistics");
  return fd;
}

void measure(const std::string& cgroup, std::optional<pid_t> watcher, Costs& costs) {
  const auto each = [](Nanos time) { return static_cast<double>(time) / 1000 / execs; };
  exec_storm(cgroup, 1, execs / 10);
  const Nanos in_bpf = watcher ? bpf_time(*watcher) : 0;
  const Nanos in_user = watcher ? cpu_time(*watcher) : 0;
  costs.wall.push_back(each(exec_storm(cgroup, 1, execs)));
  ::usleep(200'000);  // for the watcher to catch up
  costs.in_bpf.push_back(watcher ? each(bpf_time(*watcher) - in_bpf) : 0);
  costs.in_user.push_back(watcher ? each(cpu_time(*watcher) - in_user) : 0);
}

}  // namespace

bool exec_cost() {
  fmt::print("exec: microseconds for one fork, exec and exit; medians of {} alternating rounds of {}\n",
             rounds, execs);
  const Fd statistics = time_bpf_programs();
  const test::Scope scope;
  const std::string cgroup = scope.child("kubepods/burstable/job");
  std::array<Costs, 3> costs;
  for (int round = 0; round < rounds; ++round) {
    measure(cgroup, std::nullopt, costs[0]);
    {
      test::RunningAgent agent(scope, {});
      measure(cgroup, agent.process().pid(), costs[1]);
      agent.stop();
    }
    Bpftrace peer(cgroup);
    measure(cgroup, peer.process().pid(), costs[2]);
    peer.process().stop(SIGINT);
  }
  fmt::print("  {:26}{:>10}{:>18}{:>22}\n", "", "wall time", "in BPF programs", "the watcher's own CPU");
  const std::array<const char*, 3> names{"unwatched", "warpwatch agent --events", "bpftrace"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    fmt::print("  {:26}{:10.1f}{:18.1f}{:22.1f}\n", names[i], median(costs[i].wall), median(costs[i].in_bpf),
               median(costs[i].in_user));
  }
  return true;
}

}  // namespace ww::bench
