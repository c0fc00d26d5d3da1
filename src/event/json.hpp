// Events as JSON, one object a line. Empty text, empty lists, false and absent values are left out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "event/event.hpp"

namespace ww {

/// Appends the event, without a newline.
void append_json(std::string& out, const Event& event);
[[nodiscard]] std::string to_json(const Event& event);
/// Appends `text` in quotes. Bytes that are not UTF-8 are escaped as by valid_utf8().
void append_json_string(std::string& out, std::string_view text);

/// Reusable, to keep its buffers from one line to the next.
class EventParser {
 public:
  EventParser();
  ~EventParser();

  /// An error starts with the column, as in `17: data.argv: expected a list`. So that a newer agent's
  /// recording can be read, unknown fields are skipped, and an unknown `type` gives nothing.
  [[nodiscard]] Result<std::optional<Event>> parse(std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ww
