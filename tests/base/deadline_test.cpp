#include "base/deadline.hpp"

#include <gtest/gtest.h>

#include <future>

namespace ww {
namespace {

TEST(Deadline, AStuckJobIsLeftBehind) {
  std::promise<int> release;
  EXPECT_FALSE(within_deadline(millisecond, [value = release.get_future().share()] { return value.get(); }));
  EXPECT_EQ(within_deadline(minute, [] { return 7; }), 7);
  release.set_value(1);
}

}  // namespace
}  // namespace ww
