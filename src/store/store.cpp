#include "store/store.hpp"

#include "store/data_folder.hpp"

namespace ww::store {

Result<std::unique_ptr<Store>> Store::open(const std::string& folder, const Retention& retention) {
  WW_TRY(check(retention));
  WW_TRY(prepare_folder(folder));
  WW_LET(lock, lock_folder(folder));
  const std::string path = folder + "/events.db";
  // Opening takes a little room, and the disk may have filled since the last run.
  release_reserve(path);
  WW_LET(writing, Database::open(path, events_schema));
  const Budget budget(retention.max_bytes);
  WW_TRY(writing.script(fmt::format(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1536;"
      "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
      budget.log_bytes / page_bytes, 2 * budget.log_bytes)));
  WW_LET(reading, Database::connect(path));
  WW_TRY(reading.script("PRAGMA query_only = ON; PRAGMA cache_size = -512"));
  return std::unique_ptr<Store>(
      new Store(std::move(lock), std::move(writing), std::move(reading), path, retention));
}

Store::Store(Fd lock, Database writing, Database reading, const std::string& path, const Retention& retention)
    : lock_(std::move(lock)),
      writer_(std::move(writing), queries_, path, retention),
      reader_(std::move(reading), queries_) {}

}  // namespace ww::store
