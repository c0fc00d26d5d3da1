#pragma once

#include <string>

#include "base/clock.hpp"

namespace ww::bench {

[[nodiscard]] int usable_cpus();

/// Forks, execs and waits for a static `true` as fast as it can, `count` times on each of the first `cpus`
/// CPUs, with a job's arguments and environment. Returns the time that took.
Nanos exec_storm(const std::string& cgroup, int cpus, int count);

/// Confines the calling thread, and what it starts, to the n-th usable CPU.
void pin_to_cpu(int n);

}  // namespace ww::bench
