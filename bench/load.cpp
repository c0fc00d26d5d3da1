#include "load.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <vector>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "support/must.hpp"

namespace ww::bench {
namespace {

cpu_set_t allowed_cpus() {
  cpu_set_t cpus;
  test::must(::sched_getaffinity(0, sizeof cpus, &cpus) == 0, "read the CPU set");
  return cpus;
}

bool spawn_many(int count) {
  std::vector<std::string> variables{"LD_LIBRARY_PATH=/usr/local/cuda/lib64"};
  for (int i = 0; i < 29; ++i)
    variables.push_back(fmt::format("JOB_SETTING_{}=a-value-of-ordinary-length", i));
  std::vector<char*> env;
  env.reserve(variables.size() + 1);
  for (std::string& variable : variables) env.push_back(variable.data());
  env.push_back(nullptr);
  const std::array<const char*, 6> argv{"true",       "--config", "/data/experiments/run-17/train.yaml",
                                        "--epochs=3", "--resume", nullptr};
  for (int i = 0; i < count; ++i) {
    pid_t pid = 0;
    if (::posix_spawn(&pid, "/bin/busybox", nullptr, nullptr, const_cast<char**>(argv.data()), env.data()) !=
        0)
      return false;
    ::waitpid(pid, nullptr, 0);
  }
  return true;
}

}  // namespace

int usable_cpus() {
  const cpu_set_t cpus = allowed_cpus();
  return CPU_COUNT(&cpus);
}

void pin_to_cpu(int n) {
  cpu_set_t cpus = allowed_cpus();
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && n-- != 0) CPU_CLR(cpu, &cpus);
  }
  test::must(::sched_setaffinity(0, sizeof cpus, &cpus) == 0, "pin to a CPU");
}

Nanos exec_storm(const std::string& cgroup, int cpus, int count) {
  const Fd procs(::open((cgroup + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  const Nanos start = boot_now();
  std::vector<pid_t> workers;
  for (int cpu = 0; cpu < cpus; ++cpu) {
    workers.push_back(::fork());
    test::must(workers.back() >= 0, "fork");
    if (workers.back() > 0) continue;
    std::signal(SIGINT, SIG_DFL);
    pin_to_cpu(cpu);
    ::_exit(write_all(procs.get(), "0") && spawn_many(count) ? 0 : 1);
  }
  for (const pid_t worker : workers) {
    int status = 0;
    test::must(::waitpid(worker, &status, 0) == worker && status == 0, "run the storm");
  }
  return boot_now() - start;
}

}  // namespace ww::bench
