#include "server/route.hpp"

#include "base/text.hpp"

namespace ww::server {

std::string Given::text(const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

std::optional<std::int64_t> Given::number(const std::string& name) const {
  return parse_number<std::int64_t>(text(name));
}

}  // namespace ww::server
