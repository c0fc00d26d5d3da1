#include "server/router.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"

namespace ww::server {
namespace {

using http::error_response;

constexpr std::size_t quoted_bytes = 80;
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The path's parameters, if the route has this path.
std::optional<Given> match(const Route& route, const std::vector<std::string>& segments) {
  const auto pattern = split(std::string_view(route.path).substr(1), "/");
  if (pattern.size() != segments.size()) return std::nullopt;
  Given given;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{') && !segments[i].empty()) {
      given.values.emplace(pattern[i].substr(1, pattern[i].size() - 2), segments[i]);
    } else if (pattern[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return given;
}

Result<> check_value(const Parameter& parameter, const std::string& value) {
  if (parameter.kind == Parameter::Kind::number) {
    const auto number = parse_number<std::int64_t>(value);
    if (number && *number >= parameter.min && *number <= parameter.max) return {};
    return fail("parameter '{}' must be a whole number from {} to {}, not '{}'", parameter.name,
                parameter.min, parameter.max, shorten(value, quoted_bytes));
  }
  const auto& choices = parameter.choices;
  if (parameter.kind == Parameter::Kind::choice && std::count(choices.begin(), choices.end(), value) == 0) {
    return fail("parameter '{}' must be one of {}, not '{}'", parameter.name, join(choices, ", "),
                shorten(value, quoted_bytes));
  }
  return {};
}

Result<> read_query(const Route& route, const http::Pairs& query, Given& given) {
  std::vector<std::string> names;
  for (const Parameter& parameter : route.parameters) {
    if (!given.values.contains(parameter.name)) names.push_back(parameter.name);
  }
  for (const auto& [name, value] : query) {
    if (std::count(names.begin(), names.end(), name) == 0) {
      return fail("unknown parameter '{}'; {} takes {}", shorten(name, quoted_bytes), route.path,
                  names.empty() ? "none" : join(names, ", "));
    }
    if (!given.values.emplace(name, value).second) return fail("parameter '{}' is given twice", name);
  }
  for (const Parameter& parameter : route.parameters) {
    // Forms send the fields that were left blank.
    std::string& value = given.values[parameter.name];
    if (value.empty() && parameter.fallback) value = std::to_string(*parameter.fallback);
    if (!value.empty()) WW_TRY(check_value(parameter, value));
  }
  return {};
}

/// The response for a request that may not pass.
Result<std::optional<http::Response>> challenge(store::Keys& keys, const http::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.header("authorization");
  const bool has_key = lowercase(header).starts_with(scheme);
  if (has_key) {
    WW_LET(accepted, keys.accepts(trim(header.substr(scheme.size()))));
    if (accepted) return std::nullopt;
  }
  http::Response refusal = error_response(
      401, has_key ? "the key is wrong or revoked; `warpwatch keys create NAME` makes a new one"
                   : "this needs a key, sent as 'Authorization: Bearer KEY'");
  refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  return refusal;
}

Result<http::Response> respond(const std::vector<Route>& routes, store::Keys& keys,
                               const http::Request& request) {
  const auto target = http::parse_target(request.target);
  if (!target) return error_response(400, target.error().message);
  std::optional<Given> given;
  const auto route = std::find_if(routes.begin(), routes.end(), [&](const Route& candidate) {
    given = match(candidate, target->segments);
    return given.has_value();
  });

  if (given ? route->needs_key : target->segments.front() == "api") {
    WW_LET(refusal, challenge(keys, request));
    if (refusal) return *refusal;
  }
  if (!given) {
    return error_response(404, fmt::format("there is nothing at /{}; /openapi.json lists the routes",
                                           shorten(join(target->segments, "/"), quoted_bytes)));
  }
  if (request.method != "GET" && request.method != "HEAD") {
    http::Response refusal = error_response(
        405, fmt::format("{} takes GET, not {}", route->path, shorten(request.method, quoted_bytes)));
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (const auto read = read_query(*route, target->query, *given); !read) {
    return error_response(400, read.error().message);
  }
  WW_LET(response, route->answer(*given));
  if (response.status == 200) response.content_type = route->content_type;
  return std::move(response);
}

}  // namespace

http::Response dispatch(const std::vector<Route>& routes, store::Keys& keys, const http::Request& request) {
  Result<http::Response> answered = respond(routes, keys, request);
  if (!answered) log::error("{}", answered.error().message);
  http::Response response = answered ? std::move(*answered) : error_response(500, answered.error().message);
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", content_policy},
                                                   {"Referrer-Policy", "no-referrer"},
                                                   {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace ww::server
