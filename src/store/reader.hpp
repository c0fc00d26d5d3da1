// Queries on events.db. Results are the events' JSON, as it was stored.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/rows.hpp"
#include "store/turns.hpp"

namespace ww::store {

/// The last row of a page. Unlike an offset, it stays right while rows come and go.
struct Cursor {
  Nanos time = 0;
  std::int64_t number = 0;
};

[[nodiscard]] std::string to_text(const Cursor& cursor);
[[nodiscard]] std::optional<Cursor> parse_cursor(std::string_view text);

/// Both times are inclusive.
struct Range {
  std::optional<Nanos> since;
  std::optional<Nanos> until;
  std::optional<Cursor> after;
  std::size_t limit = 100;
};

/// Empty text matches everything.
struct AlertQuery {
  Severity min_severity = Severity::info;
  std::string rule;
  std::string incident;
  std::string workload;
  Range range;  ///< of `last_seen`
};

struct EventQuery {
  std::string type;
  std::string workload;
  std::optional<std::int64_t> pid;
  Range range;
};

/// Newest first. A page of large rows may end before `limit`.
struct Page {
  std::vector<std::string> items;
  std::optional<Cursor> next;
};

/// Safe for several threads.
class Reader {
 public:
  Reader(Database db, Turns& queries);

  [[nodiscard]] Result<Page> alerts(const AlertQuery& query);
  [[nodiscard]] Result<std::optional<std::string>> alert(std::string_view id);
  [[nodiscard]] Result<std::array<std::int64_t, severity_count>> count_alerts();
  [[nodiscard]] Result<Page> events(const EventQuery& query);

 private:
  struct Selection;
  [[nodiscard]] Result<Page> page(Selection selection, const Range& range);

  Turns& queries_;
  Database db_;
};

}  // namespace ww::store
