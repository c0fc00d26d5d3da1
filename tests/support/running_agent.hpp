#pragma once

#include <string>

#include "support/child.hpp"
#include "support/recording.hpp"
#include "support/scope.hpp"
#include "support/toolkit.hpp"

namespace ww::test {

struct AgentSpec {
  std::string config;
  Words command{"agent", "--events"};
  Words env;
};

/// The built agent, confined to a scope, with its sensors attached.
class RunningAgent {
 public:
  RunningAgent(const Scope& scope, const AgentSpec& spec);

  [[nodiscard]] Recording& output() { return output_; }
  [[nodiscard]] Child& process() { return child_; }
  /// After this, the output holds all that happened before it. Throws unless the agent exits with 0.
  Recording& stop();
  /// For `up`, in the run that made the first key.
  [[nodiscard]] std::string sign_in_link();

 private:
  TempDir dir_;
  Recording output_;
  Child child_;
};

}  // namespace ww::test
