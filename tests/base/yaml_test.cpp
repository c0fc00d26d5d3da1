#include "base/yaml.hpp"

#include <gtest/gtest.h>

#include "support/must.hpp"

namespace ww {
namespace {

using test::error_of;
using test::must;

TEST(Yaml, BomCrlfAndBlankLinesChangeNothing) {
  const auto documents =
      must(parse_yaml("\xef\xbb\xbf\r\na: |\r\n  x\r\n  y\r\n\r\nb: ['1', 2]\r\n---\r\n", "f"));
  ASSERT_EQ(documents.size(), 1U);
  EXPECT_EQ(documents[0].find("a")->text, "x\ny\n");
  EXPECT_EQ(documents[0].find("b")->position(), "f:6:1");
  EXPECT_TRUE(documents[0].find("b")->items[0].quoted);
  EXPECT_FALSE(documents[0].find("b")->items[1].quoted);
}

TEST(Yaml, FaultsHaveAPosition) {
  EXPECT_EQ(error_of(parse_yaml("a: 1\na: 2\n", "f")), "f:2:1: the key 'a' is repeated");
  EXPECT_TRUE(error_of(parse_yaml("a:\n  - [1\n", "f")).starts_with("f:3:1: "));
  EXPECT_EQ(error_of(parse_yaml(",", "f")), "f:1:1: unexpected character");
  EXPECT_EQ(error_of(must(parse_yaml("a: 1\nc: 2", "f"))[0].expect_keys({"a", "b"})),
            "f:2:1: unknown key 'c'; the keys here are: a, b");
}

TEST(Yaml, AliasBombsAreRefused) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_TRUE(error_of(parse_yaml(text, "f")).ends_with("aliases expand to too many values"));
  EXPECT_TRUE(error_of(parse_yaml("a: &a [*a]", "f")).ends_with("refers to the value that holds it"));
}

}  // namespace
}  // namespace ww
