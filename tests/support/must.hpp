// For set-up that cannot go on after a failure.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "base/result.hpp"

namespace ww::test {

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// For system calls: `must(::mkdir(path, 0755) == 0, "make the folder")`.
inline void must(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::runtime_error("cannot " + what + ": " + errno_text(errno));
}

/// The message of a result that should be an error.
template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

}  // namespace ww::test
