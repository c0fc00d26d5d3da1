#pragma once

#include <string>

namespace ww::bench {

/// `count` Sigma process rules, in the forms that public rule sets use, as one YAML stream. Many name
/// programs that the benchmark's recording runs, so that their conditions are really evaluated.
[[nodiscard]] std::string generated_rules(int count);

}  // namespace ww::bench
