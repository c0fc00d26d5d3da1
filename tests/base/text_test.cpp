#include "base/text.hpp"

#include <gtest/gtest.h>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"

namespace ww {
namespace {

TEST(Text, ValidUtf8KeepsCharactersAndEscapesTheRest) {
  EXPECT_EQ(valid_utf8("größe 训练 🚀"), "größe 训练 🚀");
  EXPECT_EQ(valid_utf8("a\xff"), "a\\xff");
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\\xc0\\xaf");           // overlong
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // surrogate
  EXPECT_EQ(valid_utf8("\xe8\xae"), "\\xe8\\xae");           // cut short
}

TEST(Text, PrintableDisarmsTerminalControls) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9bé"), "a\\x1b[2J\\x0a\\xc2\\x9bé");
}

TEST(Text, ShortenCutsBetweenCharacters) {
  EXPECT_EQ(shorten("训练", 4), "训…");
  EXPECT_EQ(shorten("abc", 3), "abc");
}

TEST(Text, NumbersMustBeWhole) {
  EXPECT_EQ(parse_number<int>("42"), 42);
  EXPECT_FALSE(parse_number<int>("42x"));
  EXPECT_FALSE(parse_number<unsigned>("-1"));
  EXPECT_FALSE(parse_number<int>(""));
}

TEST(Path, WithinRespectsComponents) {
  EXPECT_TRUE(is_within("/tmp/a", "/tmp"));
  EXPECT_TRUE(is_within("/tmp", "/tmp"));
  EXPECT_TRUE(is_within("/tmp", "/"));
  EXPECT_FALSE(is_within("/tmpfiles/a", "/tmp"));
  EXPECT_FALSE(is_within("/tmp", ""));
}

TEST(Path, GlobDoesNotCrossSlashes) {
  EXPECT_TRUE(glob_matches("/snap/docker/*/bin", "/snap/docker/31/bin"));
  EXPECT_FALSE(glob_matches("/snap/docker/*/bin", "/snap/docker/31/x/bin"));
}

TEST(Clock, Durations) {
  EXPECT_EQ(parse_duration("250ms"), 250 * millisecond);
  EXPECT_EQ(parse_duration("7d"), 7 * day);
  for (const char* bad : {"7", "d", "-1s", "1.5h", "99999999999d"}) EXPECT_FALSE(parse_duration(bad)) << bad;
  EXPECT_EQ(format_time(1798156800 * second + 5 * millisecond), "2026-12-25T00:00:00.005Z");
}

TEST(Hash, AgreesWithSha256sum) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace ww
