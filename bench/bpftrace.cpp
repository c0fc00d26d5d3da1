#include "bpftrace.hpp"

#include <sys/stat.h>

#include "base/file.hpp"
#include "support/must.hpp"
#include "support/places.hpp"

namespace ww::bench {
namespace {

test::Launch launch(const std::string& cgroup, const std::string& output) {
  struct stat status{};
  test::must(::stat(cgroup.c_str(), &status) == 0, "look at " + cgroup);
  // It needs debugfs, which is mounted for it alone.
  return {.argv = {"unshare", "--mount", "sh", "-c",
                   R"([ -d /sys/kernel/debug/tracing ] || mount -t debugfs none /sys/kernel/debug
                      [ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
                      exec bpftrace -o "$@")",
                   "sh", output, test::source_path("bench/process.bt"), std::to_string(status.st_ino)}};
}

}  // namespace

Bpftrace::Bpftrace(const std::string& cgroup) : child_(launch(cgroup, output())) {
  const bool attached = test::eventually(
      [&] {
        test::run({.argv = {"true"}, .cgroup = cgroup});
        ::usleep(100'000);
        const std::string seen = read_file(output()).value_or("");
        return !child_.running() ||
               (seen.find("\nexec ") != std::string::npos && seen.find("\nexit ") != std::string::npos);
      },
      minute);
  if (!attached || !child_.running()) throw std::runtime_error("bpftrace did not start: " + child_.err());
  ::sleep(1);  // the probe on fork may be the last to be attached
}

}  // namespace ww::bench
