#pragma once

#include <boost/describe/enumerators.hpp>
#include <optional>
#include <string_view>

namespace ww {

namespace detail {
template <class Visit, template <class...> class List, class... Items>
constexpr void for_each_in(List<Items...>, Visit visit) {
  (visit(Items{}), ...);
}
}  // namespace detail

template <class Enum>
[[nodiscard]] constexpr std::string_view enum_name(Enum value) {
  std::string_view name;
  detail::for_each_in(boost::describe::describe_enumerators<Enum>{}, [&](auto item) {
    if (item.value == value) name = item.name;
  });
  return name;
}

template <class Enum>
[[nodiscard]] constexpr std::optional<Enum> enum_from(std::string_view name) {
  std::optional<Enum> value;
  detail::for_each_in(boost::describe::describe_enumerators<Enum>{}, [&](auto item) {
    if (item.name == name) value = item.value;
  });
  return value;
}

}  // namespace ww
