// Detection speed, on a recording made in this run.
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <future>

#include "bench.hpp"
#include "load.hpp"
#include "rules.hpp"
#include "support/containers.hpp"
#include "support/places.hpp"
#include "support/running_agent.hpp"

namespace ww::bench {
namespace {

constexpr const char* job_script = R"(for i in $(seq 2500); do
  grep -c "^step $i" /etc/os-release; ls -l /usr/share/doc/$i /usr/lib/x86_64-linux-gnu/libcuda.so.$i
  cat /etc/hostname | sed -e "s/^/shard-$i-/" | cut -c 1-20
  env RANK=$i true --config /data/experiments/run-$i/train.yaml --learning-rate=3e-4 --output-dir /checkpoints/$i
done >/dev/null 2>&1)";

/// GPU container starts, and a job's shell in a pod on each of two cores.
void record(const test::Scope& scope, const std::string& toolkit) {
  test::Containers containers(scope);
  const auto job = [&](char digit) {
    return test::Launch{.argv = {"sh", "-c", "eval \"$JOB\""},
                        .env = {fmt::format("JOB={}", job_script)},
                        .cgroup = scope.child(fmt::format("kubepods/burstable/pod{}/cri-containerd-{}.scope",
                                                          std::string(32, digit), std::string(64, digit)))};
  };
  test::Child first(job('a'));
  test::Child other(job('b'));
  for (int i = 0; i < 200; ++i) containers.run({.hooks = test::cdi_hooks(toolkit)});
  first.wait(10 * minute);
  other.wait(10 * minute);
}

/// The median of five runs, all on one CPU.
double seconds_on_one_cpu(const test::Words& argv) {
  return std::async(std::launch::async,
                    [&] {
                      pin_to_cpu(0);
                      std::vector<double> times;
                      for (int i = 0; i < 5; ++i) {
                        const Nanos start = boot_now();
                        const test::Finished finished = test::run({.argv = argv});
                        if (finished.status > 1) throw std::runtime_error(argv[0] + ": " + finished.err);
                        times.push_back(static_cast<double>(boot_now() - start) / second);
                      }
                      return median(times);
                    })
      .get();
}

}  // namespace

bool replay() {
  const test::Scope scope;
  const test::TempDir files;
  const std::string toolkit = test::install_toolkit(files, "toolkit");
  test::RunningAgent agent(scope, {.config = "toolkit: {extra_dirs: [" + toolkit + "]}\n"});
  record(scope, toolkit);
  const std::string& recording = agent.stop().path();
  const auto events = static_cast<double>(count_lines(recording, "{"));
  fmt::print(
      "replay: a live recording of {:.0f} events ({} execs, {} MB) on one core, start-up included; medians "
      "of 5\n",
      events, count_lines(recording, R"({"type":"ProcessExec")"),
      std::filesystem::file_size(recording) / 1'000'000);

  std::vector<std::pair<std::string, std::string>> rule_sets{
      {"generated", files.write("rules.yml", generated_rules(120))}};
  if (const char* checkout = std::getenv("SIGMAHQ_DIR"))
    rule_sets.emplace_back("SigmaHQ", fmt::format("{}/rules/linux/process_creation", checkout));
  bool met = true;
  for (const auto& [name, path] : rule_sets) {
    const std::string listing =
        files.write("listing", test::run_warpwatch({"rules", "list", "--json", "--rules", path}).out);
    const std::size_t rules =
        std::stoul(test::run({.argv = {"grep", "-c", R"("kind":"rule".*"state":"active")", listing}}).out);
    const double rate = events / seconds_on_one_cpu({test::build_path("warpwatch"), "replay", recording,
                                                     "--json", "--rules", path});
    fmt::print("  {:50} {:9.0f} events/s\n",
               fmt::format("warpwatch replay, {} active rules ({})", rules, name), rate);
    met &= rate >= 200'000 && rules >= 100;
  }
  fmt::print("  {:50} {:9.0f} events/s\n", "jq, testing one field",
             events / seconds_on_one_cpu({"jq", "-c", R"(select(.process.exe == "/none"))", recording}));
  return target("200,000 events/s with 100 rules or more", met);
}

}  // namespace ww::bench
