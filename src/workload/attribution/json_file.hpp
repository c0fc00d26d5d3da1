// Other programs' JSON files, in which any member may be missing or of another type.
#pragma once

#include <boost/json/value.hpp>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "base/host_files.hpp"

namespace ww::workload {

using Json = boost::json::value;
/// Member names, from the outside in.
using JsonPath = std::initializer_list<std::string_view>;

[[nodiscard]] Result<Json> parse_json(std::string_view text, std::string_view name);
[[nodiscard]] Result<Json> read_json(const HostFiles& host, const std::string& path);

/// Null if there is none.
[[nodiscard]] const Json* member_at(const Json& value, JsonPath path);
[[nodiscard]] std::string_view text_at(const Json& value, JsonPath path = {});
[[nodiscard]] std::span<const Json> list_at(const Json& value, JsonPath path = {});

}  // namespace ww::workload
