#include <random>

#include "harness.hpp"

namespace ww::detect::sigma {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

bool selects(const std::string& selection, const Event& event) {
  RuleSet rules = compile(rule("r", "s: " + selection + ", condition: s"));
  EXPECT_EQ(warnings(rules), "");
  return fired(rules, event) == "r";
}

TEST(SigmaValues, EachFormMatchesWhatItShouldAndNotItsNeighbour) {
  struct Case {
    const char* entry;
    const char* matches;
    const char* misses;
  };
  for (const auto& [entry, matches, misses] : std::initializer_list<Case>{
           {": 'ls -l'", "LS -L", "ls -la"},
           {"|cased: 'ls -l'", "ls -l", "ls -L"},
           {": 'l?'", "lé", "l"},
           {": 'a*c'", "a\nb c", "abcd"},
           {R"(: 'a\*c')", "a*c", "abc"},
           {R"(: 'a\\*c')", R"(a\bc)", "abc"},
           {R"(: 'a\\\*')", R"(a\*)", R"(a\b)"},
           {R"(: 'a\b\\c')", R"(a\b\c)", R"(a\b\\c)"},
           {": 'a.*('", "a.b(", "ab("},
           {": 'École'", "éCOLE", "ecole"},
           {"|cased: 'É*e'", "École", "école"},
           {": 'k?'", "Kx", "\u212ax"},
           {": '*'", "x", ""},
           {": null", "", "x"},
           {": ''", "", "x"},
           {"|exists: true", "x", ""},
           {"|exists: false", "", "x"},
           {": 0x1f", "31", "32"},
           {": '0x1f'", "0x1f", "31"},
           {"|contains: [aa, bb]", "xbbx", "abab"},
           {"|contains|all: [aa, bb]", "bb aa", "bb"},
           {"|startswith: ab", "abc", "cab"},
           {"|endswith: ab", "cab", "abc"},
           {"|neq: [a, b]", "c", "B"},
           {"|re: 'b+c$'", "abbc", "aBc"},
           {"|re|i: 'b+c$'", "aBc", "bcd"},
           {"|re: '^b'", "b", "a\nb"},
           {"|re|m: '^b'", "a\nb", "ab"},
           {"|re: 'a.b'", "a-b", "a\nb"},
           {"|re|s: 'a.b'", "a\nb", "ab"},
           {"|base64: 'curl'", "Y3VybA==", "curl"},
           {"|base64offset|contains: '/bin/sh'", "L2Jpbi9zaCAtaQ==", "L2Jpbi9scyAtaQ=="},
           {"|base64offset|contains: '/bin/sh'", "eC9iaW4vc2ggLWk=", "eC9iaW4vbHMgLWk="},
           {"|base64offset|contains: '/bin/sh'", "eHgvYmluL3NoIC1p", "eHgvYmluL2xzIC1p"},
           {"|wide|base64: cmd", "YwBtAGQA", "Y21k"},
           {"|utf16le|base64: 'é😀'", "6QA92ADe", "AOnYPd4A"},
           {"|utf16be|base64: cmd", "AGMAbQBk", "YwBtAGQA"},
           {"|utf16|base64: cmd", "//5jAG0AZAA=", "YwBtAGQA"},
           {"|windash|contains: ' -a b-c -d'", "x /a b-c —d", "x -a b/c -d"},
           {"|lt: 5", "-6", "5"},
           {"|lte: 5", "5", "5.5"},
           {"|gt: 1798156800000000000", "1798156800000000001", "1798156800000000000"},
           {"|gte: 0.5", "0.5", "many"},
           {"|cidr: 10.128.0.0/9", "10.200.1.1", "10.127.1.1"},
           {"|cidr: 'fd00::/8'", "fd12::1", "253.0.0.1"},
           {"|fieldref: User", "Alice", "alice2"},
           {"|fieldref|neq: User", "bob", "alice"},
           {"|fieldref|endswith: CurrentDirectory", "ls /work", "ls /work/x"},
       }) {
    const std::string selection = fmt::format("{{CommandLine{}}}", entry);
    EXPECT_TRUE(selects(selection, exec("/bin/x", matches))) << selection;
    EXPECT_FALSE(selects(selection, exec("/bin/x", misses))) << selection;
  }
}

TEST(SigmaFields, SigmaNamesAndJsonPathsReadTheEvent) {
  // 2026-12-25T04:42:00Z
  const Event event = in_pod(exec("/usr/bin/curl", "curl -s x", 1798173720 * second), "ml");
  for (const char* selection :
       {"{Image: /usr/bin/curl, ProcessId: 42, User: alice, CurrentDirectory: /work, Computer: gpu-17}",
        "{ParentImage: /usr/bin/bash, ParentCommandLine: bash job.sh, ParentProcessId: 7}",
        "{workload.namespace: ml, data.argv: '-s', data.host_root: false, process.uid|gte: 1000}",
        "{Workload: 'pod:train-0', type: ProcessExec, workload.tenant: null}",
        "{ts|year: 2026, ts|month: 12, ts|week: 52, ts|day: 25, ts|hour|lt: 5, UtcTime|minute: 42}",
        "[{Image: /bin/no}, {User: alice}]", "[nothing, 'rl -s']", "[TRAIN]", "{'|all': [curl, job.sh]}"}) {
    EXPECT_TRUE(selects(selection, event)) << selection;
  }
  for (const char* selection : {"{Image: /usr/bin/curl, User: bob}", "{data.argv: curl -s}", "{ts|hour: 5}",
                                "[1798]", "{'|all': [curl, wget]}", "{data.host_root: true}"}) {
    EXPECT_FALSE(selects(selection, event)) << selection;
  }
}

TEST(SigmaFields, AnyEventTypeIsALogSource) {
  for (const char* source : {"category: gpu_sample", "service: GpuSample"}) {
    RuleSet rules =
        compile(fmt::format("{{name: hot, logsource: {{product: warpwatch, {}}}, detection: {{s: "
                            "{{data.processes.pid: 4000000001}}, "
                            "condition: s}}}}",
                            source));
    GpuSample sample{.processes = {{.pid = 4000000001}, {.pid = 4000000002}, {.pid = 4000000003}}};
    EXPECT_EQ(fired(rules, {.data = sample}), "hot");
    EXPECT_EQ(fired(rules, {.data = GpuUsage{.processes = sample.processes}}), "");
    EXPECT_EQ(fired(rules, {.data = GpuSample{}}), "");
  }
}

TEST(SigmaConditions, FollowPrecedenceAndQuantifiers) {
  // The truth table is over the command lines "", a, b, ab, c, ac, bc, abc.
  for (const auto& [condition, table] : std::initializer_list<std::pair<const char*, const char*>>{
           {"sel_a or sel_b and _c", "01010111"},
           {"(sel_a OR sel_b) and _c", "00000111"},
           {"not sel_a and sel_b", "00100010"},
           {"not (sel_a and sel_b)", "11101110"},
           {"1 of sel_*", "01110111"},
           {"all of them", "00010001"},
           {"all of *", "00000001"},
           {"_c and not 1 of s*_*", "00001000"},
           {"[_c, all of sel*]", "00011111"},
       }) {
    RuleSet rules =
        compile(rule("r", fmt::format("sel_a: {{CommandLine: '*a*'}}, sel_b: {{CommandLine: '*b*'}}, "
                                      "_c: {{CommandLine: '*c*'}}, condition: {}",
                                      condition)));
    std::string found;
    for (const char* command : {"", "a", "b", "ab", "c", "ac", "bc", "abc"}) {
      found += fired(rules, exec("/x", command)).empty() ? '0' : '1';
    }
    EXPECT_EQ(found, table) << condition;
  }
}

constexpr const char* full_rule = R"(title: Download
id: 1234

description: Fetches a file.
falsepositives: [Unknown, Installers]
tags: [attack.ta0011, attack.t1059.004, cve.2025-23266]
level: informational
logsource:
  product: linux
  category: process_creation
detection:
  selection:
    Image|endswith: /curl
  condition: selection
)";

TEST(SigmaSignals, CarryTheRulesFactsAndTheEvidence) {
  const std::string windows = "\xef\xbb\xbf" + [] {
    std::string text;
    for (const std::string_view line : split(full_rule, "\n")) text += std::string(line) + "\r\n\r\n";
    return text;
  }();
  for (const std::string& text : {std::string(full_rule), windows}) {
    RuleSet rules = compile(text);
    const auto found = signals(rules, in_pod(exec("/usr/bin/curl", "curl -O x"), "ml"));
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].summary, "Download: `curl -O x` ran in pod ml/train-0.");
    EXPECT_EQ(found[0].severity, Severity::info);
    EXPECT_EQ(found[0].rule->id, "1234");
    EXPECT_EQ(found[0].rule->advice, "Fetches a file. Known false positives: Installers.");
    EXPECT_THAT(found[0].rule->mitre, ElementsAre("T1059.004"));
    EXPECT_THAT(found[0].rule->cves, ElementsAre("CVE-2025-23266"));
  }
}

TEST(SigmaErrors, EveryProblemHasItsOwnLineAndPosition) {
  EXPECT_EQ(
      error_of(try_compile(R"(title: T
level: severe
logsource: {category: process_creation}
detection:
  s:
    Image|ends: x
    CommandLine|re:
      - ok
      - '(a'
  condition: s and t
)")),
      "r.yml:2:1: unknown level 'severe'; the levels are informational, low, medium, high and critical\n"
      "r.yml:6:5: unknown modifier 'ends'\n"
      "r.yml:9:9: bad regular expression: missing ): (a\n"
      "r.yml:10:3: bad condition: there is no selection named 't'");
}

TEST(SigmaErrors, NameTheCause) {
  const auto in_selection = [](const std::string& text) {
    return rule("r", "s: " + text + ", condition: s");
  };
  const auto in_condition = [](const std::string& text) {
    return rule("r", "s: x, condition: '" + text + "'");
  };
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"a: [", "r.yml:1:1: end of sequence"},
           {"just words", "expected a Sigma rule"},
           {"title: t", "exactly one of"},
           {"{title: t, action: global}", "Sigma 1"},
           {"{title: t, detection: {s: x, condition: s}}", "'logsource' is missing"},
           {"{logsource: {product: linux}, detection: {s: x, condition: s}}", "'title' is missing"},
           {rule("r", "s: x"), "'condition' is missing"},
           {in_selection("x") + in_selection("y"),
            "r.yml:4:2: 'r' is already the id or name of the rule at r.yml:2:1"},
           {in_selection("{}"), "is empty"},
           {in_selection("{Image: []}"), "list of values is empty"},
           {in_selection("{Image: {a: b}}"), "expected a single value"},
           {in_selection("{Image|contains: null}"), "need a value"},
           {in_selection("{Image|contains|endswith: a}"), "exclude each other"},
           {in_selection("{Image|re|contains: a}"), "cannot be combined"},
           {in_selection("{Image|re: '(?!a)'}"), "look-around"},
           {in_selection("{Image|i: a}"), "must follow 're'"},
           {in_selection("{Image|gt: a}"), "not a number"},
           {in_selection("{Image|cidr: 10.0.0.0/33}"), "from 0 to 32"},
           {in_selection("{Image|base64: 'a*'}"), "wildcards"},
           {in_selection("{Image|wide: a}"), "followed by base64"},
           {in_selection("{Image|windash: '-a -b -c -d -e -f'}"), "five flags"},
           {in_selection("{Image|exists: maybe}"), "true or false"},
           {in_condition("(s"), "not closed"},
           {in_condition("s s"), "expected 'and' or 'or'"},
           {in_condition("s and"), "it ends"},
           {in_condition("2 of them"), "'2 of'"},
           {in_condition("1 of x*"), "no selection matches 'x*'"},
           {in_condition("s | count() > 5"), "write a correlation"},
           {in_condition(std::string(500, '(')), "nested"},
       }) {
    EXPECT_THAT(error_of(try_compile(text)), HasSubstr(cause)) << text;
  }
}

TEST(SigmaErrors, RulesThatCannotFireAreReportedAndStaySilent) {
  RuleSet rules = compile(rule("a", "s: {Hashes: x}, condition: not s") +
                          rule("b", "s: {User|expand: '%Admins%'}, condition: s") +
                          "---\n{name: c, logsource: {product: windows, category: process_creation}, "
                          "detection: {s: x, condition: not s}}");
  EXPECT_EQ(
      warnings(rules),
      "r.yml:2:68: 'a' is inactive: it needs the field 'Hashes', which ProcessExec events lack\n"
      "r.yml:4:68: 'b' is inactive: nothing here fills the placeholder in '%Admins%'; write the values out\n"
      "r.yml:6:11: 'c' is inactive: warpwatch has no log source 'product: windows, category: "
      "process_creation'");
  EXPECT_EQ(rules.size(), 0U);
  EXPECT_EQ(fired(rules, exec("/bin/ls", "ls")), "");
}

std::string filter(const std::string& rules, const std::string& detection,
                   const std::string& source = "category: process_creation") {
  return fmt::format("---\n{{title: F, logsource: {{{}}}, filter: {{rules: {}, {}}}}}\n", source, rules,
                     detection);
}

const std::string two_rules =
    rule("a", "s: {Image: /x}, condition: s") + rule("b", "s: {Image: /x}, condition: s");

TEST(SigmaFilters, ExceptOnlyTheirRulesInEitherStyleOfCondition) {
  for (const std::string condition : {"s", "not s"}) {
    const std::string detection = "s: {workload.namespace: ci}, condition: " + condition;
    RuleSet one = compile(two_rules + filter("[a]", detection));
    EXPECT_EQ(fired(one, in_pod(exec("/x", "x"), "ci")), "b");
    EXPECT_EQ(fired(one, in_pod(exec("/x", "x"), "ml")), "a b");
    RuleSet any = compile(two_rules + filter("any", detection));
    EXPECT_EQ(fired(any, in_pod(exec("/x", "x"), "ci")), "");
    RuleSet elsewhere =
        compile(two_rules + filter("any", detection, "product: warpwatch, category: gpu_usage"));
    EXPECT_EQ(fired(elsewhere, in_pod(exec("/x", "x"), "ci")), "a b");
  }
}

TEST(SigmaFilters, ApplyToDetectorsOnEventsOfAnyType) {
  const std::vector<RuleInfo> detectors{{.id = "one"}, {.id = "two"}};
  Event exit = exec("/x", "x");
  exit.data = ProcessExit{};
  Event usage = exit;
  usage.data = GpuUsage{};

  RuleSet named = compile(filter("[one]", "s: [{Image: /x}, {CommandLine: y}], condition: s"), detectors);
  EXPECT_TRUE(named.filtered(detectors[0], exec("/y", "y")));
  EXPECT_TRUE(named.filtered(detectors[0], exit));
  EXPECT_TRUE(named.filtered(detectors[0], usage));
  EXPECT_FALSE(named.filtered(detectors[0], exec("/z", "z")));
  EXPECT_FALSE(named.filtered(detectors[0], {.data = Tick{}}));
  EXPECT_FALSE(named.filtered(detectors[1], exit));

  RuleSet processes = compile(filter("any", "s: {Image: /x}, condition: s"), detectors);
  EXPECT_TRUE(processes.filtered(detectors[1], exit));
  EXPECT_FALSE(processes.filtered(detectors[1], usage));
  RuleSet all = compile(filter("any", "s: {Image: /x}, condition: s", "product: warpwatch"), detectors);
  EXPECT_TRUE(all.filtered(detectors[1], usage));
  EXPECT_THAT(error_of(try_compile(rule("one", "s: x, condition: s"), detectors)), HasSubstr("built-in"));
}

TEST(SigmaFilters, ThatCannotApplyAreReported) {
  RuleSet typo = compile(two_rules + filter("[aa, b]", "s: {Image: /x}, condition: s"));
  EXPECT_THAT(warnings(typo), HasSubstr("no effect on 'aa': no rule has that id or name"));
  EXPECT_EQ(fired(typo, exec("/x", "x")), "a");
  EXPECT_THAT(warnings(compile(two_rules + filter("[a]", "s: {Imgae: /x}, condition: s"))),
              HasSubstr("'Imgae'"));
  EXPECT_THAT(warnings(compile(two_rules + filter("[a]", "s: {data.gpu.uuid: x}, condition: s"))),
              HasSubstr("its events lack the field 'data.gpu.uuid'"));
}

/// Random rules over a few letters, each with a plain function that should agree with it.
class RandomRules {
 public:
  using Judge = std::function<bool(const std::string& image, const std::string& command)>;

  explicit RandomRules(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string text(std::string_view letters, std::size_t longest) {
    std::string result(1 + below(longest), ' ');
    for (char& letter : result) letter = letters[below(letters.size())];
    return result;
  }

  /// Appends selections to `selections`, and returns a condition over them.
  std::pair<std::string, Judge> condition(std::string& selections, int depth) {
    const std::size_t form = depth == 0 ? 0 : below(6);
    if (form == 0) return selection(selections);
    const auto [left, first] = condition(selections, depth - 1);
    if (form == 1) return {"not " + left, [first](auto& a, auto& b) { return !first(a, b); }};
    const auto [right, other] = condition(selections, depth - 1);
    const bool both = form < 4;
    return {fmt::format("({} {} {})", left, both ? "and" : "or", right),
            [=](auto& a, auto& b) { return both ? first(a, b) && other(a, b) : first(a, b) || other(a, b); }};
  }

  std::vector<std::string> values;

 private:
  static bool naive_match(std::string_view glob, std::string_view value) {
    if (glob.empty()) return value.empty();
    if (glob[0] == '*') {
      return naive_match(glob.substr(1), value) || (!value.empty() && naive_match(glob, value.substr(1)));
    }
    return !value.empty() && (glob[0] == '?' || glob[0] == value[0]) &&
           naive_match(glob.substr(1), value.substr(1));
  }

  std::pair<std::string, Judge> selection(std::string& selections) {
    const bool image = below(4) == 0;
    const bool cased = below(5) == 0;
    const bool all = below(4) == 0;
    const std::size_t place = below(4);
    std::vector<std::string> globs;
    std::vector<std::string> quoted;
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      const std::string value = values.emplace_back(text(below(5) == 0 ? "abK*?" : "abkK", 12));
      quoted.push_back("'" + value + "'");
      globs.push_back(((place & 1) != 0 ? "*" : "") + (cased ? value : lowercase(value)) +
                      ((place & 2) != 0 ? "*" : ""));
    }
    const std::string name = fmt::format("s{}", selections.size());
    selections += fmt::format("{}: {{{}{}{}{}: [{}]}}, ", name, image ? "Image" : "CommandLine",
                              std::array{"", "|endswith", "|startswith", "|contains"}[place],
                              cased ? "|cased" : "", all ? "|all" : "", join(quoted, ", "));
    return {name, [=](const std::string& exe, const std::string& command) {
              const std::string& raw = image ? exe : command;
              const std::string value = cased ? raw : lowercase(raw);
              std::size_t hits = 0;
              for (const std::string& glob : globs) hits += naive_match(glob, value) ? 1 : 0;
              return all ? hits == globs.size() : hits > 0;
            }};
  }

  std::mt19937 random_;
};

TEST(SigmaMatcher, AgreesWithANaiveMatcher) {
  // The large set has more states than the search has rows for.
  for (const unsigned count : {1U, 3U, 10U, 30U, 200U}) {
    RandomRules random(count);
    std::string text;
    std::vector<RandomRules::Judge> judges;
    for (unsigned i = 0; i < count; ++i) {
      std::string selections;
      auto [condition, judge] = random.condition(selections, 2);
      text += rule(std::to_string(i), selections.append("condition: ").append(condition));
      judges.push_back(std::move(judge));
    }
    RuleSet rules = compile(text);
    // Pieces of the rules' own values lead deep into the search, and out of it again.
    const auto subject = [&] {
      std::string result;
      for (std::size_t pieces = 1 + random.below(3); pieces > 0; --pieces) {
        const std::string& value = random.values[random.below(random.values.size())];
        result += random.below(4) == 0 ? random.text("abkKAx", 3) : value.substr(0, 1 + random.below(30));
      }
      return result;
    };
    for (int round = 0; round < 400; ++round) {
      const std::string image = subject();
      const std::string command = subject();
      std::vector<std::string> expected;
      for (unsigned i = 0; i < count; ++i) {
        if (judges[i](image, command)) expected.push_back(std::to_string(i));
      }
      ASSERT_EQ(fired(rules, exec(image, command)), join(expected, " ")) << image << " " << command;
    }
  }
}

TEST(SigmaMatcher, FindsEachValueOfAVeryLongList) {
  // So many states lie near the root that their numbers outgrow the entries of the search's rows.
  RandomRules random(1);
  std::vector<std::string> words;
  words.reserve(60'000);
  for (int i = 0; i < 60'000; ++i) {
    words.push_back(random.text("abcdefghijklmnopqrstuvwxyz0123456789_=+./", 12) + "~");
  }
  RuleSet rules = compile(rule("r", "s: {CommandLine|contains: [" + join(words, ", ") + "]}, condition: s"));
  for (const std::string& word : words) {
    ASSERT_EQ(fired(rules, exec("/x", word)), "r") << word;
    ASSERT_EQ(fired(rules, exec("/x", word.substr(0, word.size() - 1))), "") << word;
  }
}

TEST(SigmaMatcher, HostileTextTakesLinearTime) {
  std::string suffixes;
  for (std::size_t size = 1; size <= 500; ++size) suffixes += std::string(size, 'a') + ", ";
  RuleSet rules = compile(rule("glob", "s: {CommandLine: '*aa*a?a*a*a*a*a*b'}, condition: s") +
                          rule("regex", "s: {CommandLine|re: '(a+)+b'}, condition: s") +
                          rule("nested", "s: {CommandLine|contains|all: [" + suffixes + "b]}, condition: s"));
  const Nanos start = boot_now();
  EXPECT_EQ(fired(rules, exec("/x", std::string(4 << 20, 'a'))), "");
  EXPECT_EQ(fired(rules, exec("/x", std::string(4 << 20, 'a') + "b")), "glob regex nested");
  EXPECT_LT(boot_now() - start, 5 * second);
}

}  // namespace
}  // namespace ww::detect::sigma
