#pragma once

#include <string>

namespace ww::test {

/// A path in the checkout.
[[nodiscard]] std::string source_path(const std::string& relative);
/// A path in the build folder, such as `warpwatch`.
[[nodiscard]] std::string build_path(const std::string& relative);
/// A path in the folder of real sample files, which is not part of the project: $WARPWATCH_SAMPLES, or
/// ../shared/samples. Empty if the path is not there.
[[nodiscard]] std::string sample_path(const std::string& relative);

}  // namespace ww::test
