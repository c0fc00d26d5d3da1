// Sigma's names for log sources and fields, in terms of our events.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "event/field.hpp"

namespace ww::detect::sigma {

struct LogSource {
  std::string product;
  std::string category;
  std::string service;
  std::string position;

  /// The events that it stands for, if we have them.
  [[nodiscard]] std::optional<EventType> type() const;
  /// Whether it names our product or Linux, and nothing narrower.
  [[nodiscard]] bool is_everything() const;
  /// `product: linux, service: auditd`.
  [[nodiscard]] std::string text() const;
};

/// Reads one field as text.
class FieldReader {
 public:
  /// `name` is a Sigma name or a JSON path. The empty name is all the text of an event, for keywords.
  [[nodiscard]] static std::optional<FieldReader> find(EventType type, std::string_view name);

  /// No value is empty. They last until the next call, if the event does.
  [[nodiscard]] std::span<const std::string_view> read(const Event& event);

 private:
  using Compute = void (*)(const Event&, std::string& out);

  std::vector<Field> fields_;  ///< the first that has a value counts; for keywords, all do
  Compute compute_ = nullptr;
  bool keywords_ = false;
  std::vector<Field::Value> raw_;
  std::string buffer_;
  std::vector<std::string_view> values_;
};

/// The arguments joined by spaces, for an event that has them.
[[nodiscard]] std::string command_line(const Event& event);

}  // namespace ww::detect::sigma
