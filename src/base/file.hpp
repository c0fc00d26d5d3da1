#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace ww {

inline constexpr std::size_t default_read_limit = 16 << 20;

/// Everything up to the end of `fd`. `name` is for errors; more than `limit` bytes is one.
[[nodiscard]] Result<std::string> read_all(int fd, std::string_view name,
                                           std::size_t limit = default_read_limit);
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t limit = default_read_limit);
[[nodiscard]] Result<std::string> read_link(const std::string& path);
/// The names in a folder, sorted, without `.` and `..`.
[[nodiscard]] Result<std::vector<std::string>> list_folder(const std::string& path);
[[nodiscard]] Result<> write_all(int fd, std::string_view bytes);

}  // namespace ww
