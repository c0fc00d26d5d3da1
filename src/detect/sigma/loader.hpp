// The only part of the Sigma engine that reads files.
#pragma once

#include "detect/sigma/rule_set.hpp"

namespace ww::detect::sigma {

/// Like RuleSet::load(), but what is wrong is in the set's errors(), for `rules check` to report.
[[nodiscard]] RuleSet load_leniently(std::span<const std::string> paths, std::span<const RuleInfo> detectors);

}  // namespace ww::detect::sigma
