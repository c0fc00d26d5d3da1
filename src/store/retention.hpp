// Keeps events.db within its age and its size, and usable on a full disk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "store/database.hpp"
#include "store/turns.hpp"

namespace ww::store {

struct Retention {
  Nanos event_age = 0;
  Nanos alert_age = 0;
  std::uint64_t max_bytes = 0;  ///< for the database, its log and the reserve together
};

[[nodiscard]] Result<> check(const Retention& retention);

/// How `max_bytes` is shared out. Work is done in steps that are small beside the part that rows may not use.
struct Budget {
  explicit Budget(std::uint64_t max_bytes);

  std::int64_t row_bytes;
  std::int64_t log_bytes;      ///< the write-ahead log is folded in at this size
  std::int64_t reserve_bytes;  ///< held on the disk for when it fills
  std::size_t batch_bytes;
  std::int64_t rows_a_step;
};

/// The size of the database at `path` with the files beside it.
[[nodiscard]] std::uint64_t bytes_on_disk(const std::string& path);
/// Gives the reserve of the database at `path` back to the disk.
void release_reserve(const std::string& path);

struct Evictions {
  std::uint64_t events = 0;
  std::uint64_t alerts = 0;
};

class Janitor {
 public:
  Janitor(Database& db, Turns& queries, std::string path, const Retention& retention);

  /// One short step, so that a waiting alert is not held up. Returns whether there is more to do.
  [[nodiscard]] Result<bool> tidy();
  /// Even deleting takes room, in the log. This frees the reserve for that and for alerts, and until the
  /// disk has room again, new telemetry takes the place of the oldest.
  void on_full_disk();

  /// Whether rows take more than their share, so that telemetry should wait.
  [[nodiscard]] bool over_budget() const { return over_budget_; }
  [[nodiscard]] bool disk_is_full() const { return full_at_.has_value(); }
  /// Rows that were deleted for room, before their time.
  [[nodiscard]] const Evictions& evictions() const { return evictions_; }

 private:
  [[nodiscard]] Result<std::int64_t> used_bytes();
  [[nodiscard]] Result<bool> evict();
  [[nodiscard]] Result<bool> delete_least_needed(bool alerts_too);
  [[nodiscard]] Result<bool> expire();
  [[nodiscard]] Result<bool> shrink();
  [[nodiscard]] Result<> fold_log();
  void restore_reserve();

  Database& db_;
  Turns& queries_;
  std::string path_;
  Retention retention_;
  Budget budget_;
  std::optional<std::int64_t> full_at_;  ///< what the rows took when the disk filled
  bool has_reserve_ = false;
  bool over_budget_ = false;
  Evictions evictions_;
};

}  // namespace ww::store
