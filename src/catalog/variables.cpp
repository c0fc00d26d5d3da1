#include "catalog/variables.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ww::catalog {

std::vector<std::string_view> LinkerVariable::entries() const {
  if (name == library_path_variable) return split(value, ":;");
  std::vector<std::string_view> libraries = split(value, name == preload_variable ? ": " : ":");
  std::erase(libraries, "");
  return libraries;
}

std::optional<LinkerVariable> as_linker_variable(std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('='));
  if (assignment.size() <= name.size() + 1 ||
      std::count(linker_variables.begin(), linker_variables.end(), name) == 0) {
    return std::nullopt;
  }
  return LinkerVariable{name, assignment.substr(name.size() + 1)};
}

bool is_recorded_variable(std::string_view name) {
  return std::count(linker_variables.begin(), linker_variables.end(), name) +
             std::count(other_variables.begin(), other_variables.end(), name) >
         0;
}

}  // namespace ww::catalog
