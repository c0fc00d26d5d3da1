#include "workload/attribution/json_file.hpp"

#include <boost/json/parse.hpp>

namespace ww::workload {
namespace {

/// Room for the largest environment and arguments that the kernel would pass to a container.
constexpr std::size_t max_file = 8 << 20;
/// A parsed value takes 24 bytes, and its text as few as two.
constexpr std::size_t max_values = 250'000;

/// No fewer than there are.
std::size_t count_values(std::string_view text) {
  std::size_t count = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == ',' || text[i] == '[' || text[i] == '{')) {
      ++count;
    }
  }
  return count;
}

}  // namespace

Result<Json> parse_json(std::string_view text, std::string_view name) {
  if (text.size() > max_values && count_values(text) > max_values) {
    return fail("cannot read {}: it holds more than {} values", name, max_values);
  }
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  boost::json::error_code error;
  Json value = boost::json::parse(text, error, {}, options);
  if (error) return fail("cannot read {}: it is not JSON ({})", name, error.message());
  return value;
}

Result<Json> read_json(const HostFiles& host, const std::string& path) {
  WW_LET(text, host.read(path, max_file));
  return parse_json(text, path);
}

const Json* member_at(const Json& value, JsonPath path) {
  const Json* found = &value;
  for (const std::string_view name : path) {
    found = found->is_object() ? found->get_object().if_contains(name) : nullptr;
    if (found == nullptr) break;
  }
  return found;
}

std::string_view text_at(const Json& value, JsonPath path) {
  const Json* found = member_at(value, path);
  if (found == nullptr || !found->is_string()) return {};
  return {found->get_string().data(), found->get_string().size()};
}

std::span<const Json> list_at(const Json& value, JsonPath path) {
  const Json* found = member_at(value, path);
  if (found == nullptr || !found->is_array()) return {};
  return {found->get_array().data(), found->get_array().size()};
}

}  // namespace ww::workload
