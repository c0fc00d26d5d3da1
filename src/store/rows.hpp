// The tables of events.db. A row is an event's JSON, beside the columns that it is found by.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "event/event.hpp"
#include "store/database.hpp"

namespace ww::store {

extern const Schema events_schema;

inline constexpr std::size_t severity_count = static_cast<std::size_t>(Severity::critical) + 1;

struct EventRow {
  Nanos ts = 0;
  std::string_view type;  ///< by name, since the numbers change between releases
  std::string workload;
  std::optional<Pid> pid;
  std::string json;
};

struct AlertRow {
  std::string id;
  std::uint32_t revision = 0;
  Severity severity = Severity::info;
  std::string rule;
  std::string incident;
  std::string workload;
  Nanos last_seen = 0;
  std::string json;
};

[[nodiscard]] EventRow event_row(const Event& event);
[[nodiscard]] AlertRow alert_row(const Event& event, const Alert& alert);

/// About how much memory a row takes.
template <class AnyRow>
[[nodiscard]] std::size_t weight(const AnyRow& row) {
  return sizeof row + row.workload.size() + row.json.size();
}

[[nodiscard]] Result<> insert(Database& db, const EventRow& row);
/// Replaces a lower revision of the same alert, and yields to any other.
[[nodiscard]] Result<> insert(Database& db, const AlertRow& row);

}  // namespace ww::store
