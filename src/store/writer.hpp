// The one thread that writes events.db.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "store/backlog.hpp"
#include "store/retention.hpp"

namespace ww::store {

struct Tally {
  std::uint64_t queued = 0;
  std::uint64_t written = 0;
  std::uint64_t dropped = 0;  ///< never written, because the queue was full
  std::uint64_t evicted = 0;  ///< deleted for room, before their time
};

struct Health {
  Tally events;
  Tally alerts;
  std::uint64_t bytes = 0;
  std::uint64_t write_errors = 0;
  std::string trouble;  ///< empty while all is well
};

class Writer {
 public:
  Writer(Database db, Turns& queries, const std::string& path, const Retention& retention);
  /// Writes what is queued.
  ~Writer();

  /// Never waits for the disk. An alert is committed and synced at once; telemetry in batches.
  void add(const Event& event);
  [[nodiscard]] Health health() const;

 private:
  void run();
  [[nodiscard]] Result<> write(Batch& batch);
  /// Takes note of how a round of work went, and returns what to log.
  [[nodiscard]] std::vector<std::string> account(const Result<bool>& outcome);

  const std::string path_;
  const Budget budget_;
  Database db_;
  Janitor janitor_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  Backlog backlog_;
  Health health_;
  bool stopping_ = false;
  Nanos next_drop_warning_ = 0;
  std::uint64_t drops_reported_ = 0;

  std::thread thread_;
};

}  // namespace ww::store
