#include "workload/lineage.hpp"

#include <gtest/gtest.h>

namespace ww::workload {
namespace {

Event event(Pid pid, Pid ppid, const std::string& exe, Payload data) {
  return {.process = std::make_shared<const Process>(Process{.pid = pid, .ppid = ppid, .exe = exe}),
          .data = std::move(data)};
}

TEST(Lineage, OutlivesTheParentAndTheReuseOfItsPid) {
  Lineage lineage;
  lineage.apply(event(10, 1, "/bin/sh", ProcessExec{.argv = {"sh", "", "x"}}));
  lineage.apply(event(11, 10, "/bin/sh", ProcessFork{}));
  lineage.apply(event(10, 1, "/bin/sh", ProcessExit{}));
  lineage.apply(event(10, 1, "/usr/sbin/runc", ProcessExec{}));
  lineage.apply(event(11, 10, "/bin/id", ProcessExec{}));
  const std::vector<Ancestor> chain = lineage.ancestors(11);
  ASSERT_EQ(chain.size(), 2U);
  EXPECT_EQ(chain[1].exe, "/bin/sh");
  EXPECT_EQ(chain[1].argv, (std::vector<std::string>{"sh", "", "x"}));
}

TEST(Lineage, AForkAndExitLoopGrowsNothing) {
  Lineage lineage;
  const Event first = event(2, 1, "/loop", ProcessExec{});
  lineage.apply(first);
  for (Pid pid = 3; pid < 5000; ++pid) {
    lineage.apply(event(pid, pid - 1, "/loop", ProcessFork{}));
    lineage.apply(event(pid - 1, pid - 2, "/loop", ProcessExit{}));
  }
  EXPECT_LE(lineage.size(), 2U);
  EXPECT_EQ(first.process.use_count(), 1);
  EXPECT_EQ(lineage.ancestors(4999).size(), 16U);
}

}  // namespace
}  // namespace ww::workload
