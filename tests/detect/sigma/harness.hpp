// Rules from text, and events to try them on.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/text.hpp"
#include "detect/sigma/rule_set.hpp"
#include "support/must.hpp"

namespace ww::detect::sigma {

/// `command` is cut into arguments at each space.
inline Event exec(const std::string& exe, std::string_view command, Nanos ts = second) {
  ProcessExec data{
      .cwd = "/work", .user = "alice", .parent = Ancestor{7, "/usr/bin/bash", {"bash", "job.sh"}}};
  for (const std::string_view word : split(command, " ")) data.argv.emplace_back(word);
  return {.ts = ts,
          .node = "gpu-17",
          .process = std::make_shared<Process>(Process{.pid = 42, .ppid = 7, .exe = exe, .uid = 1000}),
          .data = std::move(data)};
}

inline Event in_pod(Event event, const std::string& space, const std::string& pod = "train-0") {
  event.workload = std::make_shared<Workload>(Workload{.pod_uid = pod, .pod = pod, .namespace_ = space});
  return event;
}

/// A process_creation rule on one line; `detection` is the inside of a YAML flow map.
inline std::string rule(const std::string& name, const std::string& detection) {
  return fmt::format("---\n{{name: {}, logsource: {{category: process_creation}}, detection: {{{}}}}}\n",
                     name, detection);
}

inline Result<RuleSet> try_compile(const std::string& text, std::span<const RuleInfo> detectors = {}) {
  return RuleSet::compile(std::vector<RuleFile>{{"r.yml", text}}, detectors);
}

inline RuleSet compile(const std::string& text, std::span<const RuleInfo> detectors = {}) {
  return test::must(try_compile(text, detectors));
}

inline std::vector<Signal> signals(RuleSet& rules, const Event& event) {
  std::vector<Signal> out;
  rules.match(event, out);
  return out;
}

/// The ids of the rules that fire, joined by spaces.
inline std::string fired(RuleSet& rules, const Event& event) {
  std::vector<std::string> ids;
  for (const Signal& signal : signals(rules, event)) ids.push_back(signal.rule->id);
  return join(ids, " ");
}

inline std::string warnings(const RuleSet& rules) {
  std::vector<std::string> lines;
  for (const Diagnostic& warning : rules.inactive()) lines.push_back(warning.text());
  return join(lines, "\n");
}

}  // namespace ww::detect::sigma
