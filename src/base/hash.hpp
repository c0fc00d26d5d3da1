#pragma once

#include <string>
#include <string_view>

namespace ww {

/// Lower-case hex, as `sha256sum` prints it.
[[nodiscard]] std::string sha256_hex(std::string_view bytes);
[[nodiscard]] std::string to_hex(std::string_view bytes);

}  // namespace ww
