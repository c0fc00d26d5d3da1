#include "store/reader.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace ww::store {
namespace {

constexpr std::size_t max_page_bytes = 1 << 20;
/// While a query runs, the write-ahead log cannot be reused, and grows.
constexpr Nanos query_time = 3 * second;

}  // namespace

struct Reader::Selection {
  std::string_view table;
  std::string_view time;
  std::string_view index = "time";
  std::string conditions;
  std::vector<Value> values;

  /// The first match names the index. SQLite has no statistics to know that a pid says more than a type.
  void match(std::string_view column, Value value) {
    if (value == Value(std::string_view())) return;
    if (index == "time") index = column;
    conditions += fmt::format("{} = ? AND ", column);
    values.push_back(value);
  }
};

std::string to_text(const Cursor& cursor) {
  return fmt::format("{}_{}", cursor.time, cursor.number);
}

std::optional<Cursor> parse_cursor(std::string_view text) {
  const auto parts = split(text, "_");
  const auto time = parse_number<Nanos>(parts.front());
  const auto number = parse_number<std::int64_t>(parts.back());
  if (parts.size() != 2 || !time || !number) return std::nullopt;
  return Cursor{*time, *number};
}

Reader::Reader(Database db, Turns& queries) : queries_(queries), db_(std::move(db)) {
  db_.limit_time(query_time);
}

Result<Page> Reader::page(Selection selection, const Range& range) {
  constexpr auto highest = std::numeric_limits<std::int64_t>::max();
  const Cursor after = range.after.value_or(Cursor{highest, highest});
  const std::string sql = fmt::format(
      "SELECT {1}, number, json FROM {0} INDEXED BY {0}_by_{2} WHERE {3}{1} BETWEEN ? AND ? "
      "AND ({1} < ? OR number < ?) ORDER BY {1} DESC, number DESC LIMIT ?",
      selection.table, selection.time, selection.index, selection.conditions);
  selection.values.insert(
      selection.values.end(),
      {range.since.value_or(-highest), std::min(range.until.value_or(highest), after.time), after.time,
       after.number, static_cast<std::int64_t>(range.limit + 1)});
  Page page;
  Cursor last;
  std::size_t bytes = 0;
  const std::lock_guard turn(queries_);
  WW_TRY(db_.run(sql, selection.values, [&](const Row& row) {
    if (page.items.size() == range.limit || bytes >= max_page_bytes) {
      page.next = last;
      return;
    }
    last = {row.number(0), row.number(1)};
    bytes += page.items.emplace_back(row.text(2)).size();
  }));
  return page;
}

Result<Page> Reader::alerts(const AlertQuery& query) {
  Selection selection{.table = "alerts",
                      .time = "last_seen",
                      .conditions = "severity >= ? AND ",
                      .values = {static_cast<std::int64_t>(query.min_severity)}};
  selection.match("incident", query.incident);
  selection.match("workload", query.workload);
  selection.match("rule", query.rule);
  return page(std::move(selection), query.range);
}

Result<Page> Reader::events(const EventQuery& query) {
  Selection selection{.table = "events", .time = "ts"};
  if (query.pid) selection.match("pid", *query.pid);
  selection.match("workload", query.workload);
  selection.match("type", query.type);
  return page(std::move(selection), query.range);
}

Result<std::optional<std::string>> Reader::alert(std::string_view id) {
  std::optional<std::string> json;
  const std::lock_guard turn(queries_);
  WW_TRY(db_.run("SELECT json FROM alerts WHERE id = ?", {id}, [&](const Row& row) { json = row.text(0); }));
  return json;
}

Result<std::array<std::int64_t, severity_count>> Reader::count_alerts() {
  std::array<std::int64_t, severity_count> counts{};
  const std::lock_guard turn(queries_);
  for (std::size_t severity = 0; severity < counts.size(); ++severity) {
    WW_LET(count, db_.number("SELECT count(*) FROM alerts WHERE severity = ?",
                             {static_cast<std::int64_t>(severity)}));
    counts[severity] = count;
  }
  return counts;
}

}  // namespace ww::store
