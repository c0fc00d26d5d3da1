// The event structs, described as data. The JSON writer, the reader and the rule fields all walk these
// tables, so the templates that build them are compiled once, in shape.cpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "event/event.hpp"

namespace ww {

struct Shape;

struct Member {
  std::string_view name;
  const Shape* shape;
  void* (*in)(void* record);

  [[nodiscard]] const void* of(const void* record) const { return in(const_cast<void*>(record)); }
};

struct Shape {
  enum class Kind {
    text,    ///< std::string
    flag,    ///< bool
    number,  ///< an integer
    choice,  ///< an enum, written as its name
    record,  ///< a described struct
    list,    ///< std::vector
    maybe,   ///< std::optional or std::shared_ptr
  };

  Kind kind;

  // number and choice. Values pass as 64 bits, to be read as signed if `min` is negative.
  std::int64_t min = 0;
  std::uint64_t max = 0;
  std::uint64_t (*load)(const void*) = nullptr;
  void (*store)(void*, std::uint64_t) = nullptr;
  std::span<const std::string_view> choices;

  // record
  std::span<const Member> members;

  // list and maybe
  const Shape* item = nullptr;
  std::size_t (*size)(const void*) = nullptr;
  const void* (*at)(const void*, std::size_t) = nullptr;
  void* (*add)(void*) = nullptr;  ///< appends a default item, and returns it to be filled
};

/// Event, without `data`.
[[nodiscard]] const Shape& envelope_shape();
[[nodiscard]] const Shape& payload_shape(EventType type);
[[nodiscard]] const void* payload_of(const Event& event);
/// Makes `event.data` a default value of `type`, and returns it to be filled.
void* reset_payload(Event& event, EventType type);

}  // namespace ww
