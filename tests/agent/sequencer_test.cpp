#include "agent/sequencer.hpp"

#include <gmock/gmock.h>

namespace ww::agent {
namespace {

std::vector<Pid> release(Sequencer& sequencer, Nanos complete) {
  std::vector<Pid> pids;
  sequencer.release(complete,
                    [&](const workload::Sighting& sighting) { pids.push_back(sighting.process.pid); });
  return pids;
}

TEST(Sequencer, OrdersByTimeAndHoldsTheWindowBack) {
  Sequencer sequencer;
  sequencer.push({.ts = 2 * second, .process = {.pid = 2}});
  sequencer.push({.ts = 3 * second, .process = {.pid = 4}});
  sequencer.push({.ts = second, .process = {.pid = 1}});
  sequencer.push({.ts = 2 * second, .process = {.pid = 3}});
  EXPECT_THAT(release(sequencer, 3 * second), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(release(sequencer, 3 * second + Sequencer::window), testing::ElementsAre(4));
}

TEST(Sequencer, IsBounded) {
  Sequencer sequencer;
  for (Pid pid = 0; pid <= Sequencer::capacity; ++pid)
    sequencer.push({.ts = second + pid, .process = {.pid = pid}});
  EXPECT_THAT(release(sequencer, 0), testing::ElementsAre(0));
}

}  // namespace
}  // namespace ww::agent
