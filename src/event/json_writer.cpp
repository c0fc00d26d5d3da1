#include <array>
#include <charconv>

#include "base/text.hpp"
#include "event/json.hpp"
#include "event/shape.hpp"

namespace ww {
namespace {

using Kind = Shape::Kind;

bool is_plain(char c) {
  return static_cast<signed char>(c) >= 0x20 && c != '"' && c != '\\' && c != 0x7f;
}

void append_escaped(std::string& out, std::string_view text) {
  for (const char c : valid_utf8(text)) {
    if (is_plain(c) || static_cast<unsigned char>(c) >= 0x80) {
      out += c;
    } else if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (c == '\n') {
      out += "\\n";
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    }
  }
}

bool is_left_out(const Shape& shape, const void* value) {
  switch (shape.kind) {
    case Kind::text:
      return static_cast<const std::string*>(value)->empty();
    case Kind::flag:
      return !*static_cast<const bool*>(value);
    case Kind::list:
    case Kind::maybe:
      return shape.size(value) == 0;
    default:
      return false;
  }
}

void append_value(std::string& out, const Shape& shape, const void* value);

void append_members(std::string& out, const Shape& shape, const void* record) {
  for (const Member& member : shape.members) {
    const void* value = member.of(record);
    if (is_left_out(*member.shape, value)) continue;
    if (out.back() != '{') out += ',';
    out += '"';
    out += member.name;
    out += "\":";
    append_value(out, *member.shape, value);
  }
}

void append_number(std::string& out, const Shape& shape, const void* value) {
  std::array<char, 24> digits;
  const std::uint64_t bits = shape.load(value);
  const auto written = shape.min < 0
                           ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(bits))
                           : std::to_chars(digits.begin(), digits.end(), bits);
  out.append(digits.data(), written.ptr - digits.data());
}

void append_value(std::string& out, const Shape& shape, const void* value) {
  switch (shape.kind) {
    case Kind::text:
      return append_json_string(out, *static_cast<const std::string*>(value));
    case Kind::flag:
      out += *static_cast<const bool*>(value) ? "true" : "false";
      return;
    case Kind::number:
      return append_number(out, shape, value);
    case Kind::choice:
      return append_json_string(out, shape.choices[shape.load(value)]);
    case Kind::maybe:
      return append_value(out, *shape.item, shape.at(value, 0));
    case Kind::record:
      out += '{';
      append_members(out, shape, value);
      out += '}';
      return;
    case Kind::list:
      out += '[';
      for (std::size_t i = 0, size = shape.size(value); i < size; ++i) {
        if (i > 0) out += ',';
        append_value(out, *shape.item, shape.at(value, i));
      }
      out += ']';
      return;
  }
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  bool plain = true;
  for (const char c : text) plain &= is_plain(c);
  out += '"';
  if (plain) {
    out += text;
  } else {
    append_escaped(out, text);
  }
  out += '"';
}

void append_json(std::string& out, const Event& event) {
  out += R"({"type":")";
  out += type_name(event.data.index());
  out += '"';
  append_members(out, envelope_shape(), &event);
  out += R"(,"data":)";
  append_value(out, payload_shape(event.data.index()), payload_of(event));
  out += '}';
}

std::string to_json(const Event& event) {
  std::string out;
  append_json(out, event);
  return out;
}

}  // namespace ww
