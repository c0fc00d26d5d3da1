// Words for what a rule saw.
#pragma once

#include <string>

#include "detect/signal.hpp"

namespace ww::detect::sigma {

/// `in pod ml/train-0` or `on the host`.
[[nodiscard]] std::string place_of(const Event& event);
/// Holds nothing that differs between two runs of one command, such as a pid, so that repeats fold.
[[nodiscard]] std::string summary_of(const RuleInfo& rule, const Event& event);
[[nodiscard]] TimelineEntry timeline_entry(const RuleInfo& rule, const Event& event);

}  // namespace ww::detect::sigma
