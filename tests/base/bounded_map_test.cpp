#include "base/bounded_map.hpp"

#include <gtest/gtest.h>

namespace ww {
namespace {

TEST(BoundedMap, EvictsWhatWasUsedLongestAgo) {
  BoundedMap<std::string, int> map(2);
  map.put("a", 1);
  map.put("b", 2);
  EXPECT_EQ(*map.find("a"), 1);
  map.put("c", 3);
  EXPECT_EQ(map.find("b"), nullptr);
  EXPECT_EQ(map.evictions(), 1U);
  map.erase_if([](const std::string&, int value) { return value == 1; });
  EXPECT_EQ(map.size(), 1U);
  EXPECT_EQ(map.begin()->first, "c");
}

}  // namespace
}  // namespace ww
