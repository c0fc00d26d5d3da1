#include "workload/packed_argv.hpp"

#include "base/text.hpp"

namespace ww::workload {

std::string pack_argv(std::span<const std::string> argv, std::size_t limit) {
  std::string packed;
  for (const std::string& argument : argv) {
    const std::size_t room = limit - packed.size();
    if (argument.size() >= room) return packed.append(shorten(argument, room)).append(1, '\0');
    packed.append(argument).push_back('\0');
  }
  return packed;
}

std::vector<std::string> unpack_argv(std::string_view packed) {
  const std::vector<std::string_view> parts = split(packed, {"\0", 1});
  return {parts.begin(), parts.end() - 1};
}

}  // namespace ww::workload
