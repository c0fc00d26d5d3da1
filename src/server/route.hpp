// A route as data. The router checks requests against it and the OpenAPI document is written from it, so the
// two cannot disagree.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.hpp"

namespace ww::server {

struct Parameter {
  enum class Kind { text, number, choice };

  std::string name;  ///< in the path if the route's path has `{name}`, and otherwise in the query
  std::string help;
  Kind kind = Kind::text;
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
  std::optional<std::int64_t> fallback;  ///< for a number that is not given
  std::vector<std::string> choices;
};

/// The parameters of one request, already checked against the route's.
struct Given {
  std::map<std::string, std::string> values;

  /// Empty if it was not given.
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name) const;
};

/// Answers GET and HEAD.
struct Route {
  std::string path;  ///< `/api/v1/alerts/{id}`
  std::string name;  ///< for generated clients
  std::string summary;
  bool needs_key = true;
  std::vector<Parameter> parameters;
  std::string content_type = "application/json";
  std::string schema;  ///< the response's name among the document's schemas; empty for plain text
  /// An Error is the server's own failure, and becomes a 500.
  std::function<Result<http::Response>(const Given&)> answer;
};

}  // namespace ww::server
