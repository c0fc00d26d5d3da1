#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ww {

/// A duration, or a time counted from the Unix epoch.
using Nanos = std::int64_t;

inline constexpr Nanos millisecond = 1'000'000;
inline constexpr Nanos second = 1000 * millisecond;
inline constexpr Nanos minute = 60 * second;
inline constexpr Nanos hour = 60 * minute;
inline constexpr Nanos day = 24 * hour;

[[nodiscard]] Nanos unix_now();
/// Time since boot, suspension included: the clock of the kernel's records.
[[nodiscard]] Nanos boot_now();

/// `500ms`, `30s`, `10m`, `2h` or `7d`.
[[nodiscard]] std::optional<Nanos> parse_duration(std::string_view text);
/// `2026-12-25T04:42:23.120Z`.
[[nodiscard]] std::string format_time(Nanos unix_time);

}  // namespace ww
