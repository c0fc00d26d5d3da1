#include "store/rows.hpp"

#include "base/text.hpp"
#include "event/json.hpp"

namespace ww::store {
namespace {

/// A copy from a reused buffer has no spare capacity, so a queue holds no more than weight() says.
std::string compact_json(const Event& event) {
  thread_local std::string buffer;
  buffer.clear();
  append_json(buffer, event);
  return buffer;
}

}  // namespace

// Every index ends in the time, and implicitly the row number: the order of a page.
const Schema events_schema{.application_id = 0x77774556,  // "wwEV"
                           .version = 1,
                           .tables = R"(
    CREATE TABLE events (
      number INTEGER PRIMARY KEY, ts INTEGER NOT NULL, type TEXT NOT NULL, workload TEXT NOT NULL,
      pid INTEGER, json TEXT NOT NULL);
    CREATE INDEX events_by_time ON events (ts);
    CREATE INDEX events_by_type ON events (type, ts);
    CREATE INDEX events_by_workload ON events (workload, ts);
    CREATE INDEX events_by_pid ON events (pid, ts) WHERE pid IS NOT NULL;
    CREATE TABLE alerts (
      number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
      severity INTEGER NOT NULL, rule TEXT NOT NULL, incident TEXT NOT NULL, workload TEXT NOT NULL,
      last_seen INTEGER NOT NULL, json TEXT NOT NULL);
    CREATE INDEX alerts_by_time ON alerts (last_seen);
    CREATE INDEX alerts_by_severity ON alerts (severity, last_seen);
    CREATE INDEX alerts_by_rule ON alerts (rule, last_seen);
    CREATE INDEX alerts_by_incident ON alerts (incident, last_seen);
    CREATE INDEX alerts_by_workload ON alerts (workload, last_seen);)",
                           .vital_table = "alerts"};

EventRow event_row(const Event& event) {
  return {.ts = event.ts,
          .type = type_name(event.data.index()),
          .workload = valid_utf8(workload_key(event.workload.get())),
          .pid = event.process ? std::optional(event.process->pid) : std::nullopt,
          .json = compact_json(event)};
}

AlertRow alert_row(const Event& event, const Alert& alert) {
  return {.id = alert.id,
          .revision = alert.revision,
          .severity = alert.severity,
          .rule = alert.rule,
          .incident = alert.incident,
          .workload = valid_utf8(workload_key(event.workload.get())),
          .last_seen = alert.last_seen,
          .json = compact_json(event)};
}

Result<> insert(Database& db, const EventRow& row) {
  return db.run(
      "INSERT INTO events (ts, type, workload, pid, json) VALUES (?, ?, ?, ?, ?)",
      {row.ts, row.type, row.workload, row.pid ? Value(std::int64_t{*row.pid}) : Value(), row.json});
}

Result<> insert(Database& db, const AlertRow& row) {
  return db.run(R"(
      INSERT INTO alerts (id, revision, severity, rule, incident, workload, last_seen, json)
      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
      ON CONFLICT (id) DO UPDATE
      SET revision = ?2, severity = ?3, rule = ?4, incident = ?5, workload = ?6, last_seen = ?7, json = ?8
      WHERE revision < ?2)",
                {row.id, std::int64_t{row.revision}, static_cast<std::int64_t>(row.severity), row.rule,
                 row.incident, row.workload, row.last_seen, row.json});
}

}  // namespace ww::store
