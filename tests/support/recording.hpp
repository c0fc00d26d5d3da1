// Reads what an agent writes, while it writes it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "event/event.hpp"

namespace ww::test {

using EventTest = std::function<bool(const Event&)>;

class Recording {
 public:
  explicit Recording(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  /// All that has been written so far.
  const std::vector<Event>& events();
  [[nodiscard]] std::vector<Event> all(const EventTest& wanted);
  /// The first such event. Throws if none comes.
  Event wait_for(const std::string& what, const EventTest& wanted);
  /// The latest revision of each alert, from `least` up.
  [[nodiscard]] std::vector<Event> alerts(Severity least = Severity::info);

 private:
  std::string path_;
  Fd fd_;
  std::string unread_;
  std::vector<Event> events_;
};

/// A line for each alert: its severity, rule and summary.
[[nodiscard]] std::string describe(const std::vector<Event>& alerts);

}  // namespace ww::test
