// Paths as text. Nothing here touches the file system.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ww {

[[nodiscard]] std::string_view base_name(std::string_view path);
/// `/usr/bin` for `/usr/bin/env`, `/` for `/init`, and nothing for a bare name.
[[nodiscard]] std::string_view folder_of(std::string_view path);
/// Whether `path` is `folder` or lies below it.
[[nodiscard]] bool is_within(std::string_view path, std::string_view folder);
/// `path` if it is absolute, else `path` below `folder`.
[[nodiscard]] std::string absolute_from(std::string_view folder, std::string_view path);
/// Shell-style matching, in which `*` does not cross a slash.
[[nodiscard]] bool glob_matches(const std::string& pattern, std::string_view path);
[[nodiscard]] bool any_glob_matches(std::span<const std::string> patterns, std::string_view path);

}  // namespace ww
