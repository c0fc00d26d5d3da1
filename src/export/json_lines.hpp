// Writes events to a file or to standard output, from a thread of its own, so that a slow reader or a full
// disk never holds up detection. When the backlog is full, alerts are the last to be dropped.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "event/event.hpp"

namespace ww::exporting {

class JsonLinesWriter {
 public:
  /// Appends to `path`, which is made readable by its owner alone; `-` is standard output.
  [[nodiscard]] static Result<std::unique_ptr<JsonLinesWriter>> open(const std::string& path);
  JsonLinesWriter(Fd fd, std::string name);
  /// Writes the backlog, for as long as the reader keeps taking it.
  ~JsonLinesWriter();

  void add(const Event& event);
  /// Has what was added written. To be called after each batch.
  void flush();
  /// Events dropped since the last call.
  [[nodiscard]] std::uint64_t take_dropped();
  /// Whether the pipe's reader has gone, so that nothing can ever be written again.
  [[nodiscard]] bool closed();

 private:
  void run();
  /// Returns how much of `bytes` was written; less than all only when giving up.
  std::size_t write_out(std::string_view bytes);

  Fd fd_;
  std::string name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string backlog_;
  std::uint64_t dropped_ = 0;
  bool stopping_ = false;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace ww::exporting
