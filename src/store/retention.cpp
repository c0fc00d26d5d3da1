#include "store/retention.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <limits>

#include "base/fd.hpp"

namespace ww::store {
namespace {

constexpr std::uint64_t least_bytes = 1 << 20;

std::int64_t margin(std::uint64_t max_bytes) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(max_bytes / 2, 32 << 20));
}

std::int64_t size_of(const std::string& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 ? status.st_size : 0;
}

std::string reserve_of(const std::string& path) {
  return path + "-reserve";
}

}  // namespace

Result<> check(const Retention& retention) {
  if (retention.event_age <= 0 || retention.alert_age <= 0) {
    return fail("events and alerts must be kept for longer than 0 seconds");
  }
  if (retention.max_bytes < least_bytes) {
    return fail("the store needs at least {} bytes, and is given {}", least_bytes, retention.max_bytes);
  }
  return {};
}

Budget::Budget(std::uint64_t max_bytes)
    : row_bytes(static_cast<std::int64_t>(
                    std::min<std::uint64_t>(max_bytes, std::numeric_limits<std::int64_t>::max())) -
                margin(max_bytes)),
      log_bytes(margin(max_bytes) / 8),
      reserve_bytes(margin(max_bytes) / 4),
      batch_bytes(margin(max_bytes) / 64),
      rows_a_step(margin(max_bytes) / (8 * page_bytes)) {}

std::uint64_t bytes_on_disk(const std::string& path) {
  return size_of(path) + size_of(path + "-wal") + size_of(path + "-shm") + size_of(reserve_of(path));
}

void release_reserve(const std::string& path) {
  ::unlink(reserve_of(path).c_str());
}

Janitor::Janitor(Database& db, Turns& queries, std::string path, const Retention& retention)
    : db_(db),
      queries_(queries),
      path_(std::move(path)),
      retention_(retention),
      budget_(retention.max_bytes) {
  restore_reserve();
}

Result<bool> Janitor::tidy() {
  if (!has_reserve_) restore_reserve();
  // Queries that follow each other without a gap keep the log from starting over.
  if (size_of(path_ + "-wal") > 3 * budget_.log_bytes) WW_TRY(fold_log());
  WW_LET(evicted, evict());
  WW_LET(expired, expire());
  WW_LET(shrunk, shrink());
  return expired || evicted || shrunk;
}

void Janitor::on_full_disk() {
  release_reserve(path_);
  has_reserve_ = false;
  if (!full_at_) full_at_ = used_bytes().value_or(budget_.row_bytes);
  // The log keeps its blocks, to be written again. If this fails, so does the next write, which reports it.
  std::ignore = fold_log();
}

Result<std::int64_t> Janitor::used_bytes() {
  WW_LET(pages, db_.number("PRAGMA page_count"));
  WW_LET(free_pages, db_.number("PRAGMA freelist_count"));
  return (pages - free_pages) * page_bytes;
}

Result<bool> Janitor::expire() {
  const Nanos now = unix_now();
  WW_TRY(db_.run("DELETE FROM events WHERE number IN (SELECT number FROM events WHERE ts < ? LIMIT ?)",
                 {now - retention_.event_age, budget_.rows_a_step}));
  const std::int64_t events = db_.changes();
  WW_TRY(db_.run("DELETE FROM alerts WHERE number IN (SELECT number FROM alerts WHERE last_seen < ? LIMIT ?)",
                 {now - retention_.alert_age, budget_.rows_a_step}));
  return std::max(events, db_.changes()) == budget_.rows_a_step;
}

/// Frees more than a batch can add, so that no flood outruns it.
Result<bool> Janitor::evict() {
  const std::int64_t allowed = std::min(budget_.row_bytes, full_at_.value_or(budget_.row_bytes));
  WW_LET(before, used_bytes());
  std::int64_t used = before;
  while ((over_budget_ = used > allowed)) {
    if (before - used >= static_cast<std::int64_t>(4 * budget_.batch_bytes)) return true;
    // A full disk may be someone else's doing, and is no reason to delete an alert.
    WW_LET(deleted, delete_least_needed(used > budget_.row_bytes));
    if (!deleted) break;
    WW_LET(after, used_bytes());
    used = after;
  }
  over_budget_ = false;
  return false;
}

Result<bool> Janitor::delete_least_needed(bool alerts_too) {
  WW_TRY(db_.run("DELETE FROM events WHERE number IN (SELECT number FROM events ORDER BY ts LIMIT ?)",
                 {budget_.rows_a_step}));
  evictions_.events += db_.changes();
  if (db_.changes() == 0 && alerts_too) {
    WW_TRY(db_.run(
        "DELETE FROM alerts WHERE number IN (SELECT number FROM alerts ORDER BY severity, last_seen LIMIT ?)",
        {budget_.rows_a_step / 16}));
    evictions_.alerts += db_.changes();
  }
  return db_.changes() > 0;
}

/// A few free pages are soon used again. Many mean that the limit was lowered, or that a burst has expired.
Result<bool> Janitor::shrink() {
  WW_LET(free_pages, db_.number("PRAGMA freelist_count"));
  if (free_pages * page_bytes <= budget_.log_bytes) return false;
  WW_TRY(db_.script(fmt::format("PRAGMA incremental_vacuum({})", budget_.rows_a_step / 4)));
  WW_LET(left, db_.number("PRAGMA freelist_count"));
  if (left < free_pages && left * page_bytes > budget_.log_bytes) return true;
  // The file is only cut when the log is folded in.
  WW_TRY(fold_log());
  return false;
}

/// With no query running, the whole log is folded in, and the next write starts it over.
Result<> Janitor::fold_log() {
  const std::lock_guard turn(queries_);
  return db_.script("PRAGMA wal_checkpoint(PASSIVE)");
}

void Janitor::restore_reserve() {
  // The disk must have room to spare, or the reserve itself would fill it again.
  struct statvfs disk{};
  if (::statvfs(path_.c_str(), &disk) != 0) return;
  if (disk.f_bavail * disk.f_frsize < static_cast<std::uint64_t>(3 * budget_.reserve_bytes)) return;
  const Fd file(::open(reserve_of(path_).c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  has_reserve_ = file && ::posix_fallocate(file.get(), 0, budget_.reserve_bytes) == 0;
  if (has_reserve_) {
    full_at_.reset();
  } else {
    release_reserve(path_);
  }
}

}  // namespace ww::store
