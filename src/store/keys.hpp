// API keys. They have a file of their own, so that they outlive a discarded event database, and `keys` never
// waits for the event writer.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "store/database.hpp"

namespace ww::store {

struct KeyInfo {
  std::string name;
  Nanos created = 0;
  std::optional<Nanos> revoked;
};

/// The only time that the key itself is known: just its hash is kept.
struct NewKey {
  KeyInfo info;
  std::string key;
};

/// Safe for several threads, and for several processes on one folder.
class Keys {
 public:
  /// Makes the folder and the file if need be.
  [[nodiscard]] static Result<std::unique_ptr<Keys>> open(const std::string& folder);
  [[nodiscard]] static Result<std::unique_ptr<Keys>> open_existing(const std::string& folder);
  explicit Keys(Database db) : db_(std::move(db)) {}

  [[nodiscard]] Result<NewKey> create(std::string_view name);
  /// Returns the key, if none has ever been made: revoking the last key must not let a restart print a new
  /// one.
  [[nodiscard]] Result<std::optional<std::string>> create_first(std::string_view name);
  [[nodiscard]] Result<KeyInfo> revoke(std::string_view name);
  /// Oldest first.
  [[nodiscard]] Result<std::vector<KeyInfo>> list();
  /// Asks the file each time, so that a revocation by another process holds at once.
  [[nodiscard]] Result<bool> accepts(std::string_view key);

 private:
  [[nodiscard]] Result<NewKey> insert(std::string_view name);

  std::mutex mutex_;
  Database db_;
};

}  // namespace ww::store
