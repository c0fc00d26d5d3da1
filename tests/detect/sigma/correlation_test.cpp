#include "harness.hpp"

namespace ww::detect::sigma {
namespace {

using test::error_of;
using testing::HasSubstr;

/// The rules a, b and c fire on a command line that holds their letter.
std::string with_letters(const std::string& text) {
  std::string all;
  for (const std::string name : {"a", "b", "c"}) {
    all += rule(name, fmt::format("s: {{CommandLine|contains: {}}}, condition: s", name));
  }
  return all + text;
}

std::string correlation(const std::string& body, const std::string& name = "x") {
  return fmt::format("---\n{{name: {}, correlation: {{timespan: 10s, {}}}}}\n", name, body);
}

/// Plays steps such as `a@3` (a command at a second), `a@3:pod` and `@9` (a tick). Returns those at which x
/// fired.
std::string play(const std::string& text, std::string_view steps) {
  RuleSet rules = compile(with_letters(text));
  EXPECT_EQ(warnings(rules), "");
  std::vector<std::string> firing;
  for (const std::string_view step : split(steps, " ")) {
    const auto parts = split(step, "@:");
    Event event = exec("/x", parts[0], *parse_number<Nanos>(parts[1]) * second);
    if (parts[0].empty()) event = {.ts = event.ts, .data = Tick{}};
    if (parts.size() > 2) event = in_pod(event, "ml", std::string(parts[2]));
    for (const Signal& signal : signals(rules, event)) {
      if (signal.rule->id == "x") firing.emplace_back(step);
    }
  }
  return join(firing, " ");
}

TEST(SigmaCorrelation, CountsEventsInASlidingWindowByGroup) {
  const std::string three = correlation("type: event_count, rules: [a, b], condition: {gte: 3}");
  EXPECT_EQ(play(three, "a@0 b@5 a@10 a@11 a@12 a@13"), "a@10 a@13");
  EXPECT_EQ(play(three, "a@0 a@6 a@12 a@18 a@19"), "a@19");
  EXPECT_EQ(play(three, "ab@0 ab@1 c@2"), "");
  EXPECT_EQ(play(three, "a@100 a@101 a@1 a@2 a@3"), "a@3");
  const std::string by_pod =
      correlation("type: event_count, rules: [a], group-by: [workload.pod], condition: {gt: 1}");
  EXPECT_EQ(play(by_pod, "a@0:p a@1:q a@2 a@3 a@4:q"), "a@4:q");
}

TEST(SigmaCorrelation, CountsFarPastItsExactMarks) {
  RuleSet rules = compile(with_letters(correlation("type: event_count, rules: [a], condition: {gte: 5000}")));
  Nanos now = 0;
  for (int i = 0; i < 12000; ++i) ASSERT_EQ(fired(rules, exec("/x", "a", now += 2100'000)), "") << i;
  now += minute;
  for (int i = 1; i < 5000; ++i) ASSERT_EQ(fired(rules, exec("/x", "a", now += 1900'000)), "") << i;
  EXPECT_EQ(fired(rules, exec("/x", "a", now)), "x");
}

TEST(SigmaCorrelation, CountsDifferentValues) {
  const std::string text =
      correlation("type: value_count, rules: [a], condition: {field: CommandLine, gte: 3}");
  EXPECT_EQ(play(text, "a1@0 a1@1 a2@2 a2@3 a3@4"), "a3@4");
  EXPECT_EQ(play(text, "a1@0 a2@8 a3@11"), "");
  EXPECT_EQ(play(text, "a1@0 a1@7 a2@8 a3@11"), "a3@11");
}

TEST(SigmaCorrelation, UpperLimitsWaitForTheWindowToEnd) {
  const std::string text = correlation("type: event_count, rules: [a], condition: {gt: 1, lte: 2}");
  EXPECT_EQ(play(text, "a@0 a@1 @10 @11 @30"), "@11");
  EXPECT_EQ(play(text, "a@0 a@1 a@2 @11 a@20 @31"), "");
  EXPECT_EQ(play(text, "a@0 a@9 a@11 a@12 @22"), "a@11 @22");
}

TEST(SigmaCorrelation, ALateVerdictNamesTheGroupsOwnWorkload) {
  RuleSet rules = compile(
      with_letters(correlation("type: event_count, rules: [a], group-by: [Workload], condition: {eq: 1}")));
  EXPECT_EQ(fired(rules, in_pod(exec("/x", "a"), "ml")), "");
  EXPECT_EQ(fired(rules, exec("/y", "a")), "");
  const auto found = signals(rules, in_pod(exec("/z", "z", minute), "other"));
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].summary, "x: 1 match within 10s for Workload pod:train-0, the last in pod ml/train-0.");
  EXPECT_EQ(found[0].workload->namespace_, "ml");
  ASSERT_EQ(found[0].context.size(), 1U);
  EXPECT_EQ(found[0].context[0].command, "a");
  EXPECT_EQ(found[1].process->exe, "/y");
  ASSERT_NE(found[1].workload, nullptr);
  EXPECT_EQ(workload_key(found[1].workload.get()), "host");
}

TEST(SigmaCorrelation, SumsAndAverages) {
  const std::string numbers = rule("n", "s: {CommandLine|gte: 0}, condition: s");
  const std::string sum = correlation("type: value_sum, rules: [n], condition: {field: CommandLine, gt: 10}");
  EXPECT_EQ(play(numbers + sum, "6@0 4@1 5@11 2@11"), "2@11");
  const std::string mean =
      correlation("type: value_avg, rules: [n], condition: {field: CommandLine, gt: 50}");
  EXPECT_EQ(play(numbers + mean, "90@0 10@1 @11 90@20 11@21 @31"), "@31");
}

TEST(SigmaCorrelation, TemporalNeedsEveryRuleInAnyOrder) {
  const std::string all = correlation("type: temporal, rules: [a, b, c]");
  EXPECT_EQ(play(all, "c@0 a@1 a@2 b@3"), "b@3");
  EXPECT_EQ(play(all, "c@0 a@5 b@11 c@12"), "c@12");
  EXPECT_EQ(play(correlation("type: temporal, rules: [a, b, c], condition: {gte: 2}"), "a@0 a@1 c@2"), "c@2");
}

TEST(SigmaCorrelation, OrderedNeedsTheOrderAndOneEventForEachStep) {
  const std::string text = correlation("type: temporal_ordered, rules: [a, b, c]");
  EXPECT_EQ(play(text, "a@0 b@1 a@2 c@3"), "c@3");
  EXPECT_EQ(play(text, "b@0 a@1 c@2"), "");
  EXPECT_EQ(play(text, "abc@0 abc@1 abc@2"), "abc@2");
  EXPECT_EQ(play(text, "a@0 b@1 a@9 c@11 b@12 c@13"), "c@13");
}

TEST(SigmaCorrelation, ChainsInAnyOrderOfDefinition) {
  const std::string text = correlation("type: temporal_ordered, rules: [many, b], group-by: [workload.pod]") +
                           correlation("type: event_count, rules: [a], condition: {gte: 2}", "many");
  EXPECT_EQ(play(text, "a@0:p b@1:p a@2:p b@3:q b@4:p"), "b@4:p");
}

TEST(SigmaCorrelation, AliasesJoinDifferentFieldsOfDifferentEvents) {
  RuleSet rules =
      compile(with_letters("---\n{name: died, logsource: {product: warpwatch, category: process_exit}, "
                           "detection: {s: {data.signal: 9}, condition: s}}\n" +
                           correlation("type: temporal, rules: [a, died], group-by: [pid], "
                                       "aliases: {pid: {a: ParentProcessId, died: process.pid}}")));
  const auto killed = [](Pid pid) {
    return Event{.process = std::make_shared<Process>(Process{.pid = pid}), .data = ProcessExit{.signal = 9}};
  };
  EXPECT_EQ(fired(rules, exec("/x", "a")), "");
  EXPECT_EQ(fired(rules, killed(42)), "");
  EXPECT_EQ(fired(rules, killed(7)), "x");
}

TEST(SigmaCorrelation, SilencesItsRulesUnlessItGeneratesThem) {
  const std::string body = "type: temporal, rules: [a, b]";
  RuleSet quiet = compile(with_letters(correlation(body)));
  EXPECT_EQ(fired(quiet, exec("/x", "abc")), "c x");
  RuleSet loud = compile(with_letters(correlation(body + ", generate: true") + correlation(body, "y")));
  EXPECT_EQ(fired(loud, exec("/x", "abc")), "a b c x y");
  const std::vector<RuleFile> files{{"built-in", with_letters(""), true}, {"added", correlation(body)}};
  RuleSet built_in = test::must(RuleSet::compile(files, {}));
  EXPECT_EQ(fired(built_in, exec("/x", "ab")), "a b x");
}

TEST(SigmaCorrelation, DoesNotCountFilteredEvents) {
  for (const char* target : {"a", "x"}) {
    const std::string text = correlation("type: event_count, rules: [a], condition: {gte: 2}") +
                             fmt::format(
                                 "---\n{{title: F, logsource: {{product: linux}}, "
                                 "filter: {{rules: [{}], s: {{workload.pod: ci}}, condition: s}}}}",
                                 target);
    EXPECT_EQ(play(text, "a@0:ci a@1:p a@2:ci a@3:p"), "a@3:p") << target;
  }
}

TEST(SigmaCorrelation, ForgetsTheOldestGroupsWhenFull) {
  RuleSet rules = compile(with_letters(
      correlation("type: event_count, rules: [a], group-by: [CommandLine], condition: {gte: 2}")));
  for (int i = 0; i < 5000; ++i) ASSERT_EQ(fired(rules, exec("/x", fmt::format("a{}", i))), "");
  EXPECT_EQ(rules.evictions(), 5000U - 4096);
  EXPECT_EQ(fired(rules, exec("/x", "a4999")), "x");
  EXPECT_EQ(fired(rules, exec("/x", "a0")), "");
}

TEST(SigmaCorrelation, ProblemsNameTheCause) {
  for (const auto& [body, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"type: sometimes, rules: [a]", "unknown type 'sometimes'"},
           {"type: temporal", "'rules' is missing"},
           {"type: temporal, rules: [a, z]", "'z' is not the id or name of any rule"},
           {"type: temporal, rules: [a, x]", "'x' leads back"},
           {"type: temporal, rules: [a], group_by: [User]", "unknown key 'group_by'"},
           {"type: temporal, rules: [a], aliases: {u: {b: User}}", "'b' is not among"},
           {"type: event_count, rules: [a]", "'condition' is missing"},
           {"type: event_count, rules: [a], condition: {gte: many}", "takes a number"},
           {"type: value_count, rules: [a], condition: {gte: 2}", "needs one 'field'"},
           {"type: value_count, rules: [a], condition: {field: User, gte: 1e9}", "at most 10000"},
       }) {
    EXPECT_THAT(error_of(try_compile(with_letters(correlation(body)))), HasSubstr(cause));
  }
  EXPECT_THAT(error_of(try_compile("{name: x, correlation: {type: temporal, rules: [a], timespan: soon}}")),
              HasSubstr("'soon' is not a timespan"));
  EXPECT_THAT(warnings(compile(with_letters(correlation("type: temporal, rules: [a], group-by: [Domain]")))),
              HasSubstr("'x' is inactive: it needs the field 'Domain'"));
  EXPECT_THAT(warnings(compile(rule("a", "s: {Hashes: h}, condition: s") +
                               correlation("type: temporal, rules: [a]"))),
              HasSubstr("'x' is inactive: so is 'a'"));
}

}  // namespace
}  // namespace ww::detect::sigma
