#include "http/server.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <deque>

#include "support/child.hpp"
#include "support/http_client.hpp"
#include "support/must.hpp"

namespace ww::http {
namespace {

using namespace test;
using testing::HasSubstr;

std::string get(const std::string& target) {
  return "GET " + target + " HTTP/1.1\r\nHost: test\r\n\r\n";
}

class Http : public testing::Test {
 protected:
  void TearDown() override { release_ = true; }

  void start(const Limits& limits = {}) {
    Listener listener = must(listen_on("127.0.0.1:0"));
    url_ = listener.url;
    server_.emplace(std::move(listener), [this](const Request& request) { return answer(request); }, limits);
  }

  Response answer(const Request& request) {
    if (request.target == "/throw") throw std::runtime_error("planted");
    if (request.target == "/large") return {.body = std::string(large, 'x')};
    if (request.target == "/hold") {
      held_ = true;
      eventually([&] { return release_.load(); });
    }
    return {.body = request.method + request.target + std::string(request.header("x-mark")) + request.body};
  }

  HttpReply exchange(const std::string& bytes) {
    HttpConnection connection(url_);
    connection.send(bytes);
    return connection.receive();
  }

  static constexpr std::size_t large = 48 << 20;  // more than the kernel buffers
  std::atomic<bool> held_ = false;
  std::atomic<bool> release_ = false;
  std::string url_;
  std::optional<Server> server_;
};

TEST_F(Http, AnswersSeveralRequestsOnOneConnection) {
  start();
  HttpConnection connection(url_);
  connection.send("HEAD /a HTTP/1.1\r\n\r\nPOST /b HTTP/1.1\r\nX-Mark: !\r\nContent-Length: 2\r\n\r\nhi" +
                  get("/throw") + "GET /c HTTP/1.0\r\n\r\n");
  EXPECT_EQ(connection.receive(true).headers["content-length"], "6");
  EXPECT_EQ(connection.receive().body, "POST/b!hi");
  EXPECT_EQ(connection.receive().status, 500);
  EXPECT_EQ(connection.receive().body, "GET/c");
  EXPECT_EQ(connection.read_to_end(), "");
}

TEST_F(Http, RefusesWhatIsTooLargeOrNotHttp) {
  start({.header_bytes = 1000, .body_bytes = 10});
  EXPECT_EQ(exchange(get("/" + std::string(900, 'a'))).status, 200);
  EXPECT_EQ(exchange(get("/" + std::string(100'000, 'a'))).status, 431);
  EXPECT_EQ(exchange("POST / HTTP/1.1\r\nContent-Length: 11\r\n\r\n").status, 413);
  EXPECT_EQ(exchange("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n01234567890\r\n").status,
            413);
  EXPECT_THAT(exchange("\x16\x03\x01 hello\r\n\r\n").body, HasSubstr("not a valid HTTP request"));
}

TEST_F(Http, DropsAClientThatTricklesItsRequest) {
  start({.request_time = 200 * millisecond});
  HttpConnection silent(url_);
  HttpConnection trickling(url_);
  trickling.send("GET / HTTP/1.1\r\nX: ");
  EXPECT_TRUE(eventually([&] { return !trickling.send("a"); }, 5 * second));
  EXPECT_EQ(silent.read_to_end(), "");
}

TEST_F(Http, DropsAClientThatDoesNotRead) {
  start({.response_time = 100 * millisecond});
  HttpConnection connection(url_);
  connection.send(get("/large"));
  EXPECT_TRUE(eventually([&] { return !connection.send("a"); }));
  EXPECT_LT(connection.read_to_end().size(), large);
}

TEST_F(Http, IdleClientsMakeRoomAndBusyOnesDoNot) {
  start({.connections = 3, .request_time = minute});
  HttpConnection busy(url_);
  busy.send(get("/hold"));
  ASSERT_TRUE(eventually([&] { return held_.load(); }));
  std::deque<HttpConnection> idle;
  for (int i = 0; i < 10; ++i) idle.emplace_back(url_);
  EXPECT_EQ(http_get(url_ + "/new").body, "GET/new");
  for (int i = 0; i < 9; ++i) EXPECT_EQ(idle[i].read_to_end(), "");
  release_ = true;
  EXPECT_EQ(busy.receive().body, "GET/hold");
}

TEST_F(Http, StopsWithClientsConnectedAndLeavesNoSocketToChildren) {
  const auto sockets_of_a_child = [] {
    return run({.argv = {"sh", "-c", "ls -l /proc/$$/fd | grep -c socket"}}).out;
  };
  const std::string before = sockets_of_a_child();
  start();
  HttpConnection connection(url_);
  connection.send(get("/"));
  connection.receive();
  EXPECT_EQ(sockets_of_a_child(), before);
  server_.reset();
  EXPECT_EQ(connection.read_to_end(), "");
  EXPECT_TRUE(listen_on(url_.substr(7)));
}

TEST(Listener, ErrorsNameTheAddressAndTheCause) {
  for (const std::string bad : {"", "7400", ":7400", "::1:7400", "[::1]", "http://127.0.0.1:7400"}) {
    EXPECT_THAT(error_of(listen_on(bad)), HasSubstr("'" + bad + "': expected HOST:PORT"));
  }
  for (const char* bad : {"127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1", "[::1]:http"}) {
    EXPECT_THAT(error_of(listen_on(bad)), HasSubstr("the port must be"));
  }
  const Listener first = must(listen_on("127.0.0.1:0"));
  EXPECT_TRUE(first.loopback);
  EXPECT_THAT(error_of(listen_on(first.address)), HasSubstr("already in use"));
}

TEST(Listener, TakesIpv6InBrackets) {
  Result<Listener> listener = listen_on("[::1]:0");
  if (!listener) {
    ASSERT_THAT(error_of(listener), testing::ContainsRegex("no such address|not supported"));
    GTEST_SKIP() << "this machine has no IPv6 loopback";
  }
  EXPECT_TRUE(listener->loopback);
  const std::string url = listener->url;
  const Server server(std::move(*listener), [](const Request&) { return Response{.body = "six"}; });
  EXPECT_EQ(http_get(url).body, "six");
}

TEST(Target, DecodesEachPartOnce) {
  const Target target = must(parse_target("/a+b/c%2Fd%2541?x=1+2%26&&y&z=a=b"));
  EXPECT_EQ(target.segments, (std::vector<std::string>{"a+b", "c/d%41"}));
  EXPECT_EQ(target.query, (Pairs{{"x", "1 2&"}, {"y", ""}, {"z", "a=b"}}));
  for (const char* bad : {"", "*", "/%", "/%4", "/%-1", "/?a=%g0"}) EXPECT_FALSE(parse_target(bad)) << bad;
}

}  // namespace
}  // namespace ww::http
