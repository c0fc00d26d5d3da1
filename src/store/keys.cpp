#include "store/keys.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/data_folder.hpp"

namespace ww::store {
namespace {

constexpr std::size_t max_name_bytes = 64;
constexpr std::int64_t max_keys = 1000;  // in use; as many revoked ones are remembered

// A key is 256 random bits, so a plain hash is enough: there is no dictionary to slow down.
constexpr Schema schema{.application_id = 0x77774b59,  // "wwKY"
                        .version = 1,
                        .tables = R"(
    CREATE TABLE keys (name TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, created INTEGER NOT NULL, revoked INTEGER);
    CREATE UNIQUE INDEX keys_in_use ON keys (name) WHERE revoked IS NULL;)",
                        .vital_table = "keys"};

std::string file_in(const std::string& folder) {
  return folder + "/keys.db";
}

Result<std::string> random_key() {
  std::array<char, 32> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) return fail("cannot make a key: {}", errno_text(errno));
  return "ww_" + to_hex({bytes.data(), bytes.size()});
}

}  // namespace

Result<std::unique_ptr<Keys>> Keys::open(const std::string& folder) {
  WW_TRY(prepare_folder(folder));
  WW_LET(db, Database::open(file_in(folder), schema));
  return std::make_unique<Keys>(std::move(db));
}

Result<std::unique_ptr<Keys>> Keys::open_existing(const std::string& folder) {
  if (::access(file_in(folder).c_str(), F_OK) != 0 && errno == ENOENT) {
    return fail("'{}' holds no keys; give the --data-dir that `warpwatch up` uses", folder);
  }
  return open(folder);
}

Result<NewKey> Keys::insert(std::string_view name) {
  if (name.empty() || name.size() > max_name_bytes || printable(name) != name) {
    return fail("a key's name must be 1 to {} bytes of printable text", max_name_bytes);
  }
  WW_LET(taken, db_.number("SELECT count(*) FROM keys WHERE name = ? AND revoked IS NULL", {name}));
  if (taken > 0) return fail("there is already a key named '{}'; revoke it, or choose another name", name);
  WW_LET(in_use, db_.number("SELECT count(*) FROM keys WHERE revoked IS NULL"));
  if (in_use >= max_keys) return fail("there are already {} keys; revoke one first", max_keys);
  WW_LET(key, random_key());
  const Nanos now = unix_now();
  WW_TRY(db_.run("INSERT INTO keys (name, hash, created) VALUES (?, ?, ?)", {name, sha256_hex(key), now}));
  return NewKey{{.name = std::string(name), .created = now}, key};
}

Result<NewKey> Keys::create(std::string_view name) {
  const std::lock_guard lock(mutex_);
  NewKey key;
  WW_TRY(db_.transaction([&] { return insert(name).map([&](const NewKey& made) { key = made; }); }));
  return key;
}

Result<std::optional<std::string>> Keys::create_first(std::string_view name) {
  const std::lock_guard lock(mutex_);
  std::optional<std::string> key;
  WW_TRY(db_.transaction([&]() -> Result<> {
    WW_LET(ever_made, db_.number("SELECT count(*) FROM keys"));
    if (ever_made > 0) return {};
    return insert(name).map([&](const NewKey& made) { key = made.key; });
  }));
  return key;
}

Result<KeyInfo> Keys::revoke(std::string_view name) {
  const std::lock_guard lock(mutex_);
  KeyInfo info{.name = std::string(name), .revoked = unix_now()};
  WW_TRY(db_.transaction([&]() -> Result<> {
    WW_TRY(db_.run("UPDATE keys SET revoked = ? WHERE name = ? AND revoked IS NULL RETURNING created",
                   {*info.revoked, name}, [&](const Row& row) { info.created = row.number(0); }));
    if (db_.changes() == 0)
      return fail("no key in use is named '{}'; `warpwatch keys list` shows them", name);
    return db_.run(
        "DELETE FROM keys WHERE rowid IN "
        "(SELECT rowid FROM keys WHERE revoked IS NOT NULL ORDER BY revoked DESC LIMIT -1 OFFSET ?)",
        {max_keys});
  }));
  return info;
}

Result<std::vector<KeyInfo>> Keys::list() {
  const std::lock_guard lock(mutex_);
  std::vector<KeyInfo> keys;
  WW_TRY(db_.run("SELECT name, created, revoked FROM keys ORDER BY rowid", {}, [&](const Row& row) {
    keys.push_back({.name = std::string(row.text(0)), .created = row.number(1)});
    if (row.number(2) != 0) keys.back().revoked = row.number(2);
  }));
  return keys;
}

Result<bool> Keys::accepts(std::string_view key) {
  // The look-up is by hash, so its timing says nothing about any key.
  const std::string hash = sha256_hex(key);
  const std::lock_guard lock(mutex_);
  WW_LET(matches, db_.number("SELECT count(*) FROM keys WHERE hash = ? AND revoked IS NULL", {hash}));
  return matches > 0;
}

}  // namespace ww::store
