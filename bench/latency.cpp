// From the abused hook's exec to its alert being readable in the output.
#include <fmt/core.h>

#include <algorithm>

#include "bench.hpp"
#include "support/containers.hpp"
#include "support/running_agent.hpp"

namespace ww::bench {

bool latency() {
  constexpr int starts = 25;
  fmt::print("latency: from an abused hook's exec to its alert in the output, {} containers for each rule\n",
             starts);
  const test::Scope scope;
  const test::TempDir files;
  const std::string toolkit = test::install_toolkit(files, "toolkit");
  const std::string hook = toolkit + "/nvidia-cdi-hook";
  test::Containers containers(scope);
  test::RunningAgent agent(scope,
                           {.config = "toolkit: {extra_dirs: [" + toolkit + "]}\n", .command = {"agent"}});

  const std::vector<std::pair<std::string, test::ContainerSpec>> abuses{
      {"toolkit.linker-env", {.hooks = {{hook, {"noop"}, test::Words{"LD_PRELOAD=./look-alike.so"}}}}},
      {"toolkit.foreign-binary",
       {.hooks = {{test::install_toolkit(files, "elsewhere") + "/nvidia-cdi-hook", {"noop"}}}}},
      {"toolkit.escape", {.hooks = {{hook, {"noop", "--misbehave=run"}}}}},
      {"toolkit.unusual-invoker",
       {.command = {"/tools/nvidia-cdi-hook", "noop"},
        .mounts = {{toolkit, "/tools"}, {"/usr", "/usr"}, {"/lib", "/lib"}, {"/lib64", "/lib64"}}}}};
  double slowest = 0;
  for (const auto& abuse : abuses) {
    std::vector<double> delays;
    for (int i = 0; i < starts; ++i) {
      const test::Container container = containers.prepare(abuse.second);
      test::Child running(container.launch);
      // An alert bears the time at which the kernel saw its cause.
      const Event alert = agent.output().wait_for(abuse.first, [&](const Event& event) {
        return event.as<Alert>() != nullptr && event.as<Alert>()->rule == abuse.first &&
               event.workload->container_id == container.id;
      });
      delays.push_back(static_cast<double>(unix_now() - alert.ts) / millisecond);
      running.wait();
    }
    const double worst = *std::max_element(delays.begin(), delays.end());
    fmt::print("  {:26} median {:5.1f} ms, slowest {:5.1f} ms\n", abuse.first, median(delays), worst);
    slowest = std::max(slowest, worst);
  }
  agent.stop();
  return target("within a second", slowest < 1000);
}

}  // namespace ww::bench
