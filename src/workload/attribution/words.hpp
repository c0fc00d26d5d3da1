#pragma once

#include <string_view>

namespace ww::workload {

/// Whether `word` is one of `list`, whose words are separated by single spaces.
[[nodiscard]] constexpr bool is_one_of(std::string_view word, std::string_view list) {
  while (true) {
    const std::size_t space = list.find(' ');
    if (list.substr(0, space) == word) return true;
    if (space == std::string_view::npos) return false;
    list.remove_prefix(space + 1);
  }
}

}  // namespace ww::workload
