// A rule's text value: its wildcards and escapes, and the modifiers that respell it.
#pragma once

#include <string_view>
#include <vector>

#include "detect/sigma/check.hpp"

namespace ww::detect::sigma {

enum class Respelling { windash, utf16, utf16le, utf16be, base64, base64offset };

/// The checks of which any one must hold. `respellings` are applied in order.
[[nodiscard]] Result<std::vector<Check>> text_checks(std::string_view value,
                                                     const std::vector<Respelling>& respellings,
                                                     Anchors anchors, bool cased);

}  // namespace ww::detect::sigma
