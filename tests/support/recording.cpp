#include "support/recording.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/file.hpp"
#include "event/enum_name.hpp"
#include "event/json.hpp"
#include "support/child.hpp"
#include "support/must.hpp"

namespace ww::test {

const std::vector<Event>& Recording::events() {
  if (!fd_) fd_.reset(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd_) return events_;
  unread_ += must(read_all(fd_.get(), path_, std::size_t{1} << 32));
  EventParser parser;
  std::size_t begin = 0;
  for (std::size_t end = 0; (end = unread_.find('\n', begin)) != std::string::npos; begin = end + 1) {
    events_.push_back(must(parser.parse(std::string_view(unread_).substr(begin, end - begin))).value());
  }
  unread_.erase(0, begin);
  return events_;
}

std::vector<Event> Recording::all(const EventTest& wanted) {
  std::vector<Event> found;
  for (const Event& event : events()) {
    if (wanted(event)) found.push_back(event);
  }
  return found;
}

Event Recording::wait_for(const std::string& what, const EventTest& wanted) {
  std::size_t next = 0;
  const bool came = eventually([&] {
    for (events(); next < events_.size(); ++next) {
      if (wanted(events_[next])) return true;
    }
    return false;
  });
  if (!came)
    throw std::runtime_error(
        fmt::format("no {} among {} events. The alerts:\n{}", what, events_.size(), describe(alerts())));
  return events_[next];
}

std::vector<Event> Recording::alerts(Severity least) {
  std::vector<Event> latest;
  for (const Event& event : events()) {
    const auto* alert = event.as<Alert>();
    if (alert == nullptr || alert->severity < least) continue;
    std::erase_if(latest, [&](const Event& older) { return older.as<Alert>()->id == alert->id; });
    latest.push_back(event);
  }
  return latest;
}

std::string describe(const std::vector<Event>& alerts) {
  std::string text;
  for (const Event& event : alerts) {
    const Alert& alert = *event.as<Alert>();
    text += fmt::format("{} {}: {}\n", enum_name(alert.severity), alert.rule, alert.summary);
  }
  return text;
}

}  // namespace ww::test
