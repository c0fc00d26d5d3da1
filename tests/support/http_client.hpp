// An HTTP client on plain sockets, for servers that a test has started on loopback. It throws on failure.
//
//   const HttpReply reply = http_get("http://127.0.0.1:7400/api/v1/status", key);
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace ww::test {

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string> headers;  ///< names in lower case
  std::string body;
};

/// For tests that decide each byte. Reads give up after 20 seconds.
class HttpConnection {
 public:
  /// `url` starts with `http://127.0.0.1:PORT` or `http://[::1]:PORT`.
  explicit HttpConnection(std::string_view url);

  /// Says whether the server still listens.
  bool send(std::string_view bytes);
  /// `head_only` is for the answer to HEAD, which has a length and no body.
  HttpReply receive(bool head_only = false);
  /// Waits for the server to close the connection, and returns what it sent until then.
  std::string read_to_end();

 private:
  bool read_more();

  Fd socket_;
  std::string unread_;
};

/// Sends `key`, if there is one, as a bearer token.
HttpReply http_request(std::string_view method, std::string_view url, std::string_view key = {});
HttpReply http_get(std::string_view url, std::string_view key = {});
/// For a path segment or a parameter's value.
[[nodiscard]] std::string url_encode(std::string_view text);

}  // namespace ww::test
