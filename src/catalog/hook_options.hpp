// Options of toolkit programs that name something outside them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ww::catalog {

/// The ldconfig that a hook is told to run, if that is a file on the host.
[[nodiscard]] std::string_view ldconfig_option(std::span<const std::string> argv);
/// Whether the legacy worker is told that the driver is not in the host's own root.
[[nodiscard]] bool has_driver_root(std::span<const std::string> argv);
/// The first process of the container that the legacy worker is to configure.
[[nodiscard]] std::optional<std::uint32_t> pid_option(std::span<const std::string> argv);

}  // namespace ww::catalog
