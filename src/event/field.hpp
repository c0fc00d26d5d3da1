// Fields of events by their JSON path, for rules.
//
//   const auto argv = Field::find(*find_type("ProcessExec"), "data.argv");
//   std::vector<Field::Value> values;
//   argv->read(event, values);
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "event/event.hpp"

namespace ww {

struct Member;

class Field {
 public:
  /// Text refers to the event. An enum reads as its name.
  using Value = std::variant<std::string_view, std::int64_t, bool>;

  /// `path` is like `process.exe` or `data.parent.argv`, and must end at a value or a list of values.
  [[nodiscard]] static std::optional<Field> find(EventType type, std::string_view path);
  /// Every path that find() accepts for `type`.
  [[nodiscard]] static std::vector<std::string> paths(EventType type);

  /// Appends nothing for absent values and empty text, and each item of a list. The event must be of the type
  /// that the field was found for.
  void read(const Event& event, std::vector<Value>& out) const;

 private:
  bool in_data_ = false;
  std::vector<const Member*> steps_;
};

}  // namespace ww
