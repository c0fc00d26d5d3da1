#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ww {

/// Splits at any of `separators`. Empty parts are kept.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lowercase(std::string_view text);
[[nodiscard]] std::string_view without_bom(std::string_view text);

/// Replaces each byte that is not part of valid UTF-8 with the text `\xNN`. Text from outside passes through
/// here before it enters an event, so that what is recorded is what was judged.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);
/// Safe for a terminal or a log: valid UTF-8, with control characters written as `\xNN`.
[[nodiscard]] std::string printable(std::string_view bytes);
/// At most about `limit` bytes, cut between characters and ended with an ellipsis.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t limit);

/// The whole of `text` as a number.
template <class T>
[[nodiscard]] std::optional<T> parse_number(std::string_view text, int base = 10) {
  T value{};
  const char* const first = std::to_address(text.begin());
  const char* const last = first + text.size();
  const auto [end, error] = std::from_chars(first, last, value, base);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

}  // namespace ww
