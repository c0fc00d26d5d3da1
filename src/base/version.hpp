#pragma once

#include <string_view>

namespace ww {

[[nodiscard]] std::string_view version();

}  // namespace ww
