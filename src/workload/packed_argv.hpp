// Arguments as tables keep them: in one string, each ended by a NUL, and cut to a limit. As a vector,
// thousands of empty ones would cost a process 8 KB and us 256.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ww::workload {

[[nodiscard]] std::string pack_argv(std::span<const std::string> argv, std::size_t limit);
[[nodiscard]] std::vector<std::string> unpack_argv(std::string_view packed);

}  // namespace ww::workload
