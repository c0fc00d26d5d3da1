#include "catalog/hook_options.hpp"

#include "base/text.hpp"

namespace ww::catalog {
namespace {

/// The last value given as `--name=value` or `--name value`.
std::string_view option(std::span<const std::string> argv, std::string_view name) {
  std::string_view value;
  for (std::size_t i = 0; i < argv.size(); ++i) {
    const std::string_view argument = argv[i];
    if (argument == name && i + 1 < argv.size()) {
      value = argv[i + 1];
    } else if (argument.starts_with(name) && argument.substr(name.size()).starts_with('=')) {
      value = argument.substr(name.size() + 1);
    }
  }
  return value;
}

}  // namespace

std::string_view ldconfig_option(std::span<const std::string> argv) {
  // For the legacy worker, a path without @ is the container's.
  if (const std::string_view legacy = option(argv, "--ldconfig"); legacy.starts_with('@'))
    return legacy.substr(1);
  const std::string_view path = option(argv, "--ldconfig-path");
  return path.starts_with('@') ? path.substr(1) : path;
}

bool has_driver_root(std::span<const std::string> argv) {
  return option(argv, "--root").size() > 1;
}

std::optional<std::uint32_t> pid_option(std::span<const std::string> argv) {
  return parse_number<std::uint32_t>(option(argv, "--pid"));
}

}  // namespace ww::catalog
