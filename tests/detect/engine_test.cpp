#include <gmock/gmock.h>

#include "detect/stream.hpp"

namespace ww::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

const std::string rule =
    "title: Id\nname: local.id\nlevel: medium\ntags: [attack.t1033]\nlogsource: {category: "
    "process_creation}\n"
    "detection: {s: {Image|endswith: /id}, condition: s}\n";
const Program hook{"/usr/bin/nvidia-cdi-hook", "nvidia-cdi-hook noop"};

Pid start_shell(Stream& stream) {
  return stream.run(stream.found({"/sbin/init", "init"}), {"/usr/bin/bash", "bash"});
}

TEST(Alerts, RepeatsFoldIntoOneAlertAndFewRevisions) {
  Stream stream({}, rule);
  const Pid shell = start_shell(stream);
  for (int i = 0; i < 500; ++i) stream.run(shell, {"/usr/bin/id", "id"});
  EXPECT_EQ(stream.revisions.size(), 1U);
  stream.pass(second);
  ASSERT_EQ(stream.revisions.size(), 2U);
  EXPECT_EQ(stream.last().id, stream.revisions[0].as<Alert>()->id);
  EXPECT_EQ(stream.last().revision, 2U);
  EXPECT_EQ(stream.last().count, 500U);
  EXPECT_EQ(stream.last().score, 45U);
  EXPECT_THAT(stream.last().mitre, ElementsAre("T1033"));
  stream.pass(minute);
  EXPECT_EQ(stream.revisions.size(), 2U);
}

TEST(Alerts, AQuietAlertClosesAndWorkloadsDoNotShare) {
  Stream stream({.fold_window = minute}, rule);
  const Pid shell = start_shell(stream);
  stream.run(shell, {"/usr/bin/id", "id"});
  stream.pass(2 * minute);
  stream.run(shell, {"/usr/bin/id", "id"});
  EXPECT_NE(stream.last().incident, stream.revisions[0].as<Alert>()->incident);
  stream.workload = std::make_shared<const Workload>(Workload{.container_id = "c2"});
  stream.run(shell, {"/usr/bin/id", "id"});
  EXPECT_EQ(stream.alerts().size(), 3U);
}

TEST(Alerts, DistinctEvidenceAddsToABoundedScoreAndTimeline) {
  Stream stream({}, rule);
  const Pid shell = start_shell(stream);
  for (int i = 0; i < 200; ++i) stream.run(shell, {"/usr/bin/id", fmt::format("id user{}", i)});
  stream.emit({.data = AgentStopped{}});
  EXPECT_EQ(stream.last().score, 60U);
  ASSERT_EQ(stream.last().timeline.size(), 32U);
  EXPECT_EQ(stream.last().timeline.front().command, "id user0");
  EXPECT_EQ(stream.last().timeline.back().command, "id user199");
  EXPECT_LE(stream.revisions.size(), 34U);
}

TEST(Alerts, ASecondRuleEscalatesTheFirstUnderTheSameId) {
  Stream stream;
  const Pid pid = stream.run(start_shell(stream), hook);
  const Alert first = stream.last();
  EXPECT_EQ(first.severity, Severity::high);
  stream.run(pid, {"/usr/bin/id", "id"});
  EXPECT_THAT(stream.alerts(), ElementsAre("critical toolkit.unusual-invoker", "critical toolkit.escape"));
  const Alert& revised = *stream.revisions.at(1).as<Alert>();
  EXPECT_EQ(revised.id, first.id);
  EXPECT_EQ(revised.revision, 2U);
  EXPECT_THAT(revised.timeline, Contains(Field(&TimelineEntry::rule, "toolkit.escape")));
  EXPECT_EQ(stream.last().incident, first.incident);
}

TEST(Alerts, LowSignalsNeverAddUpToMedium) {
  Stream stream;
  for (int i = 0; i < 40; ++i) stream.run(stream.found({fmt::format("/usr/bin/old{}", i), "old"}), hook);
  EXPECT_THAT(stream.alerts(), ElementsAre("low toolkit.unusual-invoker"));
}

TEST(Alerts, FiltersApplyToDetectors) {
  Stream stream(
      {},
      "title: Ours\nlogsource: {category: process_creation}\n"
      "filter: {rules: [toolkit.unusual-invoker], s: {CommandLine|endswith: ' noop'}, condition: s}\n");
  const Pid shell = start_shell(stream);
  stream.run(shell, hook);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(shell, {hook.exe, "nvidia-cdi-hook chmod"});
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST(Alerts, LateNamesReachAnOpenAlert) {
  Stream stream;
  stream.run(start_shell(stream), hook);
  const Workload named{.container_id = "c1", .pod = "train-0"};
  stream.emit({.workload = std::make_shared<const Workload>(named), .data = named});
  EXPECT_EQ(stream.last().revision, 2U);
  EXPECT_EQ(stream.revisions.back().workload->pod, "train-0");

  stream.workload =
      std::make_shared<const Workload>(Workload{.container_id = "a", .outer_container_id = "c2"});
  stream.run(start_shell(stream), hook);
  const Workload sibling{.container_id = "b", .container_name = "other", .outer_container_id = "c2"};
  stream.emit({.workload = std::make_shared<const Workload>(sibling), .data = sibling});
  EXPECT_EQ(stream.revisions.back().workload->container_id, "a");
}

TEST(BlindSpots, OnlySustainedLossIsAnAlert) {
  Stream stream;
  const auto lose = [&](Nanos after) {
    stream.pass(after);
    stream.emit({.workload = stream.workload, .data = EventsLost{"process", "overrun", 5}});
  };
  for (int i = 0; i < 5; ++i) lose(minute);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  for (int i = 0; i < 2; ++i) lose(second);
  EXPECT_THAT(stream.alerts(), ElementsAre("medium agent.events-lost"));
  EXPECT_THAT(stream.last().summary, testing::HasSubstr("container c1"));
}

TEST(BlindSpots, ABlindSensorIsAnAlertAndAnAbsentOneIsNot) {
  Stream stream;
  stream.emit({.data = SensorStatus{"gpu", SensorState::absent}});
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.emit({.data = SensorStatus{"gpu", SensorState::blind, "NVML hangs"}});
  EXPECT_THAT(stream.alerts(), ElementsAre("medium agent.sensor-blind"));
}

}  // namespace
}  // namespace ww::test
