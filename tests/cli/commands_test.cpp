// Exit statuses and errors of the built binary.
#include <gmock/gmock.h>

#include "support/child.hpp"
#include "support/places.hpp"
#include "support/temp_dir.hpp"

namespace ww::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string tick = R"({"type":"Tick","ts":1})";
const std::string reverse_shell =
    R"({"type":"ProcessExec","ts":2,"process":{"pid":7,"exe":"/usr/bin/nc"},"data":{"argv":["nc","\u001b[2J","4444","-e","/bin/sh"]}})";

class Commands : public testing::Test {
 protected:
  Finished replay(const std::string& text) {
    return run_warpwatch({"replay", dir.write("run.jsonl", text), "--json"});
  }

  TempDir dir;
};

TEST_F(Commands, ReplayExitsWithOneOnlyForAlerts) {
  EXPECT_EQ(replay(tick).status, 0);
  EXPECT_EQ(replay("").status, 0);
  const Finished found = replay(reverse_shell);
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.out, HasSubstr(R"("rule":"shell.netcat")"));
}

TEST_F(Commands, BomCrlfAndBlankLinesChangeNoReplay) {
  const Finished saved = replay("\xef\xbb\xbf" + tick + "\r\n\r\n \t\r\n" + reverse_shell + " \r\n");
  EXPECT_EQ(saved.status, 1);
  EXPECT_EQ(saved.out, replay(tick + "\n" + reverse_shell).out);
}

TEST_F(Commands, ABadLineHasItsPositionAndCostsOnlyItself) {
  const Finished damaged =
      replay(tick + "\n\n{\"type\":\"Tick\",\"ts\":\"x\"}\n" + reverse_shell + "\n{\"type\":");
  EXPECT_EQ(damaged.status, 2);
  EXPECT_THAT(damaged.err, AllOf(HasSubstr("run.jsonl:3:"), HasSubstr("ts: expected a whole number"),
                                 HasSubstr("run.jsonl:5:9: not valid JSON")));
  EXPECT_THAT(damaged.out, HasSubstr("shell.netcat"));
}

TEST_F(Commands, AnIncompleteRecordingIsNoAllClear) {
  const std::string started = R"({"type":"AgentStarted","ts":1,"seq":1})"
                              "\n";
  const Finished alerts_only = replay(started + replay(reverse_shell).out);
  EXPECT_EQ(alerts_only.status, 2);
  EXPECT_THAT(alerts_only.err, HasSubstr("--events"));
  EXPECT_THAT(replay(started + R"({"type":"Tick","ts":2,"seq":9})").err, HasSubstr("7 events are missing"));
}

TEST_F(Commands, AppendedRunsAreJudgedApart) {
  const std::string started = R"({"type":"AgentStarted","ts":1})";
  const std::string one_run = started + "\n" + reverse_shell + "\n";
  EXPECT_EQ(replay(one_run + one_run).out, replay(one_run).out + replay(one_run).out);
}

TEST_F(Commands, ReplayReadsStandardInputAndKeepsTheTerminalSafe) {
  const Finished shown = run({.argv = {build_path("warpwatch"), "replay", "-"}, .input = reverse_shell});
  EXPECT_THAT(shown.out, AllOf(HasSubstr("shell.netcat"), HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
}

TEST_F(Commands, BadInputIsRefusedBeforeAnythingIsWatched) {
  const auto refusal = [](std::vector<std::string> arguments) {
    const Finished finished = run_warpwatch(std::move(arguments));
    EXPECT_EQ(finished.status, 2) << finished.err;
    EXPECT_EQ(finished.out, "");
    return finished.err;
  };
  const std::string config = dir.write("c.yaml", "toolkit:\n  extra_dirs: {a: 1}\n");
  const std::string rule = dir.write(
      "r.yml",
      "title: x\nlogsource: {category: process_creation}\ndetection: {s: {Image|nope: a}, condition: s}\n");
  for (const char* command : {"agent", "up"}) {
    EXPECT_THAT(refusal({command, "--scope", dir.path(), "--config", config}), HasSubstr("c.yaml:2:3: "));
    EXPECT_THAT(refusal({command, "--scope", dir.path(), "--rules", rule}), HasSubstr("r.yml:3:"));
    EXPECT_THAT(refusal({command, "--scope", dir.path()}), HasSubstr("not a cgroup v2 folder"));
    EXPECT_THAT(refusal({command, "--scope", ""}), HasSubstr("--scope"));
  }
  EXPECT_THAT(refusal({"replay", dir / "none"}), HasSubstr("No such file"));
  EXPECT_THAT(refusal({"replay", dir.path()}), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal({"nonsense"}), HasSubstr("nonsense"));
  EXPECT_THAT(refusal({}), HasSubstr("doctor"));
}

}  // namespace
}  // namespace ww::test
