#include "export/json_lines.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <future>

#include "base/file.hpp"
#include "support/child.hpp"
#include "support/must.hpp"
#include "support/temp_dir.hpp"

namespace ww::exporting {
namespace {

using test::must;

std::pair<Fd, Fd> make_pipe() {
  std::array<int, 2> ends{};
  must(::pipe2(ends.data(), O_CLOEXEC) == 0, "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

TEST(JsonLines, AppendsAfterATornLine) {
  const test::TempDir dir;
  const std::string path = dir.write("out", "{\"type\":\"Ti");
  must(JsonLinesWriter::open(path))->add({.ts = 1});
  EXPECT_EQ(must(read_file(path)), "{\"type\":\"Ti\n{\"type\":\"Tick\",\"ts\":1,\"data\":{}}\n");
  EXPECT_THAT(test::error_of(JsonLinesWriter::open(dir / "none/out")), testing::HasSubstr("No such file"));
}

TEST(JsonLines, AStalledReaderCostsEventsButNoAlert) {
  auto pipe = make_pipe();
  auto writer = std::make_unique<JsonLinesWriter>(std::move(pipe.second), "a pipe");
  constexpr std::size_t events = 200;
  for (std::size_t i = 0; i < events; ++i) writer->add({.node = std::string(100'000, 'n')});
  writer->add({.data = Alert{.rule = "kept"}});
  const std::uint64_t dropped = writer->take_dropped();
  EXPECT_GT(dropped, 0U);

  auto reading = std::async(std::launch::async, [&] { return must(read_all(pipe.first.get(), "a pipe")); });
  writer.reset();
  const std::string written = reading.get();
  EXPECT_EQ(std::count(written.begin(), written.end(), '\n') + dropped, events + 1);
  EXPECT_NE(written.find("kept"), std::string::npos);
}

TEST(JsonLines, NoticesThatTheReaderHasGone) {
  std::signal(SIGPIPE, SIG_IGN);
  JsonLinesWriter writer(make_pipe().second, "a pipe");
  writer.add({});
  writer.flush();
  EXPECT_TRUE(test::eventually([&] { return writer.closed(); }));
}

}  // namespace
}  // namespace ww::exporting
