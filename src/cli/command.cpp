#include "cli/command.hpp"

namespace ww::cli {

std::optional<std::string> Arguments::value(const std::string& name) const {
  const std::vector<std::string> all = values(name);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Arguments::values(const std::string& name) const {
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::vector<Command>& commands() {
  static std::vector<Command> all;
  return all;
}

Registration::Registration(Command command) {
  commands().push_back(std::move(command));
}

}  // namespace ww::cli
