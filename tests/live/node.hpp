// A GPU node in miniature: the real agent and real runc in a scope, with the stand-in toolkit installed
// twice.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <optional>

#include "base/text.hpp"
#include "support/containers.hpp"
#include "support/running_agent.hpp"

namespace ww::test {

class Node : public testing::Test {
 protected:
  static constexpr uid_t nobody = 65534;

  /// `toolkit_config` goes below `toolkit:`.
  void start_agent(const std::string& toolkit_config = "", AgentSpec spec = {}) {
    spec.config +=
        "toolkit:\n  extra_dirs: " + json_list({package, wrapped}) + "\n  " + toolkit_config + "\n";
    agent.emplace(scope, spec);
  }

  /// An administrator's shell, in the scope.
  [[nodiscard]] Launch shell(const std::string& script, Words env = {}) const {
    return {.argv = {"sh", "-c", script},
            .env = std::move(env),
            .cgroup = scope.child("user.slice/session-1.scope")};
  }

  static void succeed(const Launch& launch) {
    const Finished finished = run(launch);
    ASSERT_EQ(finished.status, 0) << finished.err;
  }

  Event wait_for_alert(const std::string& rule, Severity least = Severity::medium) {
    return agent->output().wait_for(rule, [&](const Event& event) {
      return event.as<Alert>() != nullptr && event.as<Alert>()->rule == rule &&
             event.as<Alert>()->severity >= least;
    });
  }

  /// The first exec whose command line has `text` in it.
  Event wait_for_exec(const std::string& text) {
    return agent->output().wait_for("exec of " + text, [&](const Event& event) {
      return event.as<ProcessExec>() != nullptr &&
             join(event.as<ProcessExec>()->argv, " ").find(text) != std::string::npos;
    });
  }

  /// Stops the agent, and gives a line for each alert from `least` up.
  std::string final_alerts(Severity least = Severity::info) { return describe(agent->stop().alerts(least)); }

  Scope scope;
  TempDir host{"/opt"};  ///< root's alone, and not temporary
  TempDir temporary;
  const std::string package = install_toolkit(host, "package");
  const std::string wrapped = install_operator_toolkit(host, "operator");
  Containers containers{scope};
  std::optional<RunningAgent> agent;
};

}  // namespace ww::test
