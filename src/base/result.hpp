// The one error type.
//
//   Result<int> parse(std::string_view text) {
//     if (text.empty()) return fail("{}: the file is empty", path);
//     WW_TRY(check(text));              // returns check's error, if it has one
//     WW_LET(number, read_number(text));  // the same, and declares `number`
//     return number;
//   }
#pragma once

#include <fmt/core.h>

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace ww {

/// Says what failed, on what, and where it can, what to do.
struct Error {
  std::string message;
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected<Error>(Error{fmt::format(format, std::forward<Args>(args)...)});
}

/// The system's words for an errno value.
[[nodiscard]] std::string errno_text(int number);

}  // namespace ww

#define WW_TRY(expression)                                                                           \
  do {                                                                                               \
    if (auto ww_tried = (expression); !ww_tried) return tl::unexpected(std::move(ww_tried.error())); \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declaration
#define WW_LET(name, expression)                                               \
  auto name##_result = (expression);                                           \
  if (!name##_result) return tl::unexpected(std::move(name##_result.error())); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
