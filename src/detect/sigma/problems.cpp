#include "detect/sigma/problems.hpp"

#include "base/text.hpp"

namespace ww::detect::sigma {

std::string Diagnostic::text() const {
  return printable(position + ": " + cause);
}

void Problems::adopt(const Error& error, std::string_view file) {
  const std::size_t end = error.message.find(": ", file.size());
  errors.push_back({error.message.substr(0, end), error.message.substr(end + 2)});
}

void Problems::add_inactive(std::string position, std::string cause) {
  inactive.push_back({std::move(position), std::move(cause), Diagnostic::Kind::inactive});
}

std::string Problems::text(const Yaml& map, std::string_view key, bool required) {
  const Yaml* value = map.find(key);
  if (value != nullptr && (value->kind == Yaml::Kind::list || value->kind == Yaml::Kind::map)) {
    error(*value, "'{}' must be a single value", key);
    return {};
  }
  const std::string_view text = value != nullptr ? trim(value->text) : "";
  if (text.empty() && required) error(value != nullptr ? *value : map, "'{}' is missing", key);
  return std::string(text);
}

std::vector<const Yaml*> Problems::scalars(const Yaml* list) {
  if (list == nullptr) return {};
  if (list->kind == Yaml::Kind::scalar) return {list};
  std::vector<const Yaml*> found;
  for (const Yaml& item : list->items) {
    if (list->kind == Yaml::Kind::map || item.kind != Yaml::Kind::scalar) {
      error(item, "'{}' must be a list of single values", list->key);
      break;
    }
    found.push_back(&item);
  }
  return found;
}

bool Problems::expect_keys(const Yaml& map, std::initializer_list<std::string_view> known) {
  if (const Result<> checked = map.expect_keys(known); !checked) adopt(checked.error(), *map.file);
  if (map.kind == Yaml::Kind::null) error(map, "'{}' is empty", map.key);
  return map.kind == Yaml::Kind::map;
}

}  // namespace ww::detect::sigma
