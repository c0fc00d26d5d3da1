#include "event/json.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text.hpp"
#include "event/field.hpp"
#include "support/must.hpp"

namespace ww {
namespace {

using test::error_of;
using test::must;

Event exec_event(std::vector<std::string> argv) {
  return {.ts = 5,
          .node = "gpu-17",
          .process = std::make_shared<Process>(Process{.pid = 7, .exe = "/bin/sh"}),
          .workload = std::make_shared<Workload>(Workload{.namespace_ = "ml"}),
          .data = ProcessExec{.argv = std::move(argv), .host_root = true}};
}

TEST(EventJson, LeavesOutWhatIsUnknown) {
  Event event = exec_event({});
  event.data = ProcessExit{.code = 0};
  EXPECT_EQ(to_json(event),
            R"({"type":"ProcessExit","ts":5,"node":"gpu-17","process":{"pid":7,"exe":"/bin/sh"},)"
            R"("workload":{"namespace":"ml"},"data":{"code":0}})");
}

TEST(EventJson, AnyBytesSurviveARoundTrip) {
  EXPECT_TRUE(rc::check([](std::vector<std::string> argv) {
    const Event read = *must(EventParser().parse(to_json(exec_event(argv))));
    for (std::string& argument : argv) argument = valid_utf8(argument);
    RC_ASSERT(read.as<ProcessExec>()->argv == argv);
    RC_ASSERT(to_json(read) == to_json(exec_event(argv)));
  }));
}

TEST(EventJson, ReadsAnyKeyOrderAndSkipsWhatIsNew) {
  EventParser parser;
  const auto event =
      must(parser.parse(R"({"data":{"new":[{"a":1}],"code":-3,"signal":null},"ts":1,"type":"ProcessExit"})"));
  EXPECT_EQ(event->as<ProcessExit>()->code, -3);
  EXPECT_FALSE(event->as<ProcessExit>()->signal);
  EXPECT_FALSE(must(parser.parse(R"({"type":"FromTheFuture","ts":1,"data":{"argv":1}})")));
  EXPECT_NE(must(parser.parse(R"({"type":"ProcessFork","ts":1})"))->as<ProcessFork>(), nullptr);
}

TEST(EventJson, ErrorsNameTheColumnAndField) {
  EventParser parser;
  const auto error = [&](std::string_view line) { return error_of(parser.parse(line)); };
  EXPECT_EQ(error(R"({"type":"ProcessExec","ts":1,"data":{"argv":{}}})"), "45: data.argv: expected a list");
  EXPECT_TRUE(error(R"({"type":"Tick","ts":1,"process":{"pid":-1}})")
                  .ends_with("process.pid: the number is out of range"));
  EXPECT_TRUE(error(R"({"type":"Alert","ts":1,"data":{"severity":"odd"}})").ends_with("unknown value 'odd'"));
  EXPECT_EQ(error(R"({"type":"Tick"})"), "1: the event has no 'ts'");
  EXPECT_EQ(error(R"({"ts":1})"), "1: the event has no 'type'");
  EXPECT_EQ(error("[]"), "1: expected an object");
  EXPECT_TRUE(error(R"({"type":"Tick","ts":)").starts_with("21: not valid JSON"));
  EXPECT_TRUE(error(R"({"type":"Tick","ts":1} {})").starts_with("24: text follows"));
}

TEST(Field, ReadsByJsonPath) {
  const Event event = exec_event({"sh", "-c"});
  const auto read = [&](std::string_view path) {
    std::vector<Field::Value> values;
    Field::find(event.data.index(), path).value().read(event, values);
    return values;
  };
  using Values = std::vector<Field::Value>;
  using namespace std::string_view_literals;
  EXPECT_EQ(read("data.argv"), (Values{"sh"sv, "-c"sv}));
  EXPECT_EQ(read("workload.namespace"), Values{"ml"sv});
  EXPECT_EQ(read("process.pid"), Values{std::int64_t{7}});
  EXPECT_EQ(read("data.host_root"), Values{true});
  EXPECT_EQ(read("data.parent.exe"), Values{});
  EXPECT_FALSE(Field::find(event.data.index(), "data.parent"));
  EXPECT_FALSE(Field::find(event.data.index(), "data.argv.x"));
  for (const std::string& path : Field::paths(event.data.index()))
    EXPECT_TRUE(Field::find(event.data.index(), path));
}

}  // namespace
}  // namespace ww
