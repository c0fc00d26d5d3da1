// Events and alerts on disk.
//
//   WW_LET(store, Store::open("/var/lib/warpwatch", retention));
//   store->add(event);
//   WW_LET(page, store->reader().alerts({.min_severity = Severity::high}));
#pragma once

#include <memory>
#include <string>

#include "base/fd.hpp"
#include "store/reader.hpp"
#include "store/writer.hpp"

namespace ww::store {

class Store {
 public:
  /// Makes the folder if need be, and holds it against any other store.
  [[nodiscard]] static Result<std::unique_ptr<Store>> open(const std::string& folder,
                                                           const Retention& retention);

  void add(const Event& event) { writer_.add(event); }
  [[nodiscard]] Health health() const { return writer_.health(); }
  [[nodiscard]] Reader& reader() { return reader_; }

 private:
  Store(Fd lock, Database writing, Database reading, const std::string& path, const Retention& retention);

  // The writer closes after the reader, since the last connection folds the log in; the lock goes last.
  Fd lock_;
  Turns queries_;
  Writer writer_;
  Reader reader_;
};

}  // namespace ww::store
