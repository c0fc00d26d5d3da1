#include "event/shape.hpp"

#include <array>
#include <boost/describe/members.hpp>
#include <limits>
#include <type_traits>

#include "event/enum_name.hpp"

namespace ww {
namespace {

template <class T>
struct ShapeOf;

template <class T>
constexpr const Shape* shape_of = &ShapeOf<T>::shape;

template <class T>
constexpr Shape integer_shape(Shape::Kind kind) {
  return {.kind = kind,
          .load = [](const void* value) { return static_cast<std::uint64_t>(*static_cast<const T*>(value)); },
          .store = [](void* value, std::uint64_t bits) { *static_cast<T*>(value) = static_cast<T>(bits); }};
}

template <>
struct ShapeOf<std::string> {
  static constexpr Shape shape{.kind = Shape::Kind::text};
};

template <>
struct ShapeOf<bool> {
  static constexpr Shape shape{.kind = Shape::Kind::flag};
};

template <std::integral T>
struct ShapeOf<T> {
  static constexpr Shape shape = [] {
    Shape number = integer_shape<T>(Shape::Kind::number);
    number.min = std::numeric_limits<T>::min();
    number.max = std::numeric_limits<T>::max();
    return number;
  }();
};

template <class T>
  requires std::is_enum_v<T>
struct ShapeOf<T> {
  static constexpr auto names = []<template <class...> class List, class... Items>(List<Items...>) {
    return std::array{std::string_view(Items::name)...};
  }(boost::describe::describe_enumerators<T>{});
  static_assert(enum_name(static_cast<T>(names.size() - 1)) == names.back(), "enumerators must count from 0");

  static constexpr Shape shape = [] {
    Shape choice = integer_shape<T>(Shape::Kind::choice);
    choice.choices = names;
    return choice;
  }();
};

template <class T>
struct ShapeOf<std::vector<T>> {
  using List = std::vector<T>;
  static constexpr Shape shape{
      .kind = Shape::Kind::list,
      .item = shape_of<T>,
      .size = [](const void* list) { return static_cast<const List*>(list)->size(); },
      .at = [](const void* list, std::size_t i) -> const void* {
        return &(*static_cast<const List*>(list))[i];
      },
      .add = [](void* list) -> void* {
        auto& items = *static_cast<List*>(list);
        if (items.empty()) items.reserve(4);
        return &items.emplace_back();
      }};
};

template <class Holder, class T>
constexpr Shape maybe_shape(void* (*add)(void*)) {
  return {
      .kind = Shape::Kind::maybe,
      .item = shape_of<T>,
      .size = [](const void* holder) -> std::size_t { return *static_cast<const Holder*>(holder) ? 1 : 0; },
      .at = [](const void* holder, std::size_t) -> const void* {
        return &**static_cast<const Holder*>(holder);
      },
      .add = add};
}

template <class T>
struct ShapeOf<std::optional<T>> {
  static constexpr Shape shape = maybe_shape<std::optional<T>, T>(
      [](void* holder) -> void* { return &static_cast<std::optional<T>*>(holder)->emplace(); });
};

template <class T>
struct ShapeOf<std::shared_ptr<const T>> {
  static constexpr Shape shape = maybe_shape<std::shared_ptr<const T>, T>([](void* holder) -> void* {
    auto made = std::make_shared<T>();
    T* item = made.get();
    *static_cast<std::shared_ptr<const T>*>(holder) = std::move(made);
    return item;
  });
};

/// A member is called `namespace_` where its real name is a C++ keyword.
constexpr std::string_view field_name(std::string_view member) {
  return member.ends_with('_') ? member.substr(0, member.size() - 1) : member;
}

struct Anything {
  template <class T>
  operator T() const {
    return T{};
  }
};

/// Whether T has a member beyond the described ones, which would silently be left out of its JSON.
template <class T, class... Described>
constexpr bool has_more_members = requires { T{(Described{}, Anything{})..., Anything{}}; };

template <class T>
  requires boost::describe::has_describe_members<T>::value
struct ShapeOf<T> {
  static constexpr auto members = []<template <class...> class List, class... Items>(List<Items...>) {
    static_assert(std::is_same_v<T, Event> || !has_more_members<T, Items...>, "describe every member");
    return std::array<Member, sizeof...(Items)>{Member{
        field_name(Items::name), shape_of<std::remove_cvref_t<decltype(std::declval<T>().*Items::pointer)>>,
        [](void* record) -> void* { return &(static_cast<T*>(record)->*Items::pointer); }}...};
  }(boost::describe::describe_members<T, boost::describe::mod_public>{});

  static constexpr Shape shape{.kind = Shape::Kind::record, .members = members};
};

/// The compiler spells this function `... [T = ww::Tick]`, or `... [with T = ww::Tick; ...]`.
template <class T>
constexpr std::string_view struct_name() {
  std::string_view name = __PRETTY_FUNCTION__;
  name.remove_prefix(name.find("T = ww::") + std::string_view("T = ww::").size());
  return name.substr(0, name.find_first_of(";]"));
}
static_assert(struct_name<ProcessExec>() == "ProcessExec");

struct PayloadType {
  std::string_view name;
  const Shape* shape;
  void* (*reset)(Payload&);
};

constexpr auto payload_types = []<class... Types>(std::type_identity<std::variant<Types...>>) {
  return std::array{PayloadType{struct_name<Types>(), shape_of<Types>,
                                [](Payload& data) -> void* { return &data.emplace<Types>(); }}...};
}(std::type_identity<Payload>{});

}  // namespace

std::string_view type_name(EventType type) {
  return payload_types[type].name;
}

std::optional<EventType> find_type(std::string_view name) {
  for (EventType type = 0; type < payload_types.size(); ++type) {
    if (payload_types[type].name == name) return type;
  }
  return std::nullopt;
}

const Shape& envelope_shape() {
  return *shape_of<Event>;
}

const Shape& payload_shape(EventType type) {
  return *payload_types[type].shape;
}

const void* payload_of(const Event& event) {
  return std::visit([](const auto& data) -> const void* { return &data; }, event.data);
}

void* reset_payload(Event& event, EventType type) {
  return payload_types[type].reset(event.data);
}

}  // namespace ww
