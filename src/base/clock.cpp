#include "base/clock.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <utility>

#include "base/text.hpp"

namespace ww {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * second + now.tv_nsec;
}

}  // namespace

Nanos unix_now() {
  return read_clock(CLOCK_REALTIME);
}

Nanos boot_now() {
  return read_clock(CLOCK_BOOTTIME);
}

std::optional<Nanos> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Nanos>, 5> units{
      {{"ms", millisecond}, {"s", second}, {"m", minute}, {"h", hour}, {"d", day}}};
  constexpr Nanos longest = 36500 * day;  // leaves room to add a duration to a time
  for (const auto& [suffix, unit] : units) {
    if (!text.ends_with(suffix)) continue;
    const auto count = parse_number<Nanos>(trim(text.substr(0, text.size() - suffix.size())));
    if (!count || *count < 0 || *count > longest / unit) return std::nullopt;
    return *count * unit;
  }
  return std::nullopt;
}

std::string format_time(Nanos unix_time) {
  const std::time_t seconds = unix_time / second;
  std::tm utc{};
  ::gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, unix_time % second / millisecond);
}

}  // namespace ww
