#include "workload/attribution/rootless_names.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <future>
#include <thread>

namespace ww::workload {
namespace {

using namespace std::chrono_literals;

/// Homes in which every container is called `web`, but for `/empty`. `/hung` answers only once released.
struct Homes {
  std::promise<void> release;
  std::shared_future<void> released = release.get_future().share();
  std::atomic<int> hung_reads = 0;
  std::atomic<int> empty_reads = 0;
};

RootlessNames::Read reader_of(const std::shared_ptr<Homes>& homes) {
  return [homes](const std::string& home, const std::string&) -> ContainerRecord {
    if (home == "/empty") {
      ++homes->empty_reads;
      return {};
    }
    if (home == "/hung") {
      ++homes->hung_reads;
      homes->released.wait();
    }
    return {.name = "web"};
  };
}

template <class Condition>
bool eventually(Condition holds) {
  for (int tries = 0; tries < 60'000; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

TEST(RootlessNames, AHungHomeHoldsUpNeitherOtherUsersNorTheEnd) {
  const auto homes = std::make_shared<Homes>();
  {
    RootlessNames names(reader_of(homes));
    for (int i = 0; i < 1000; ++i) std::ignore = names.find(1, "/hung", std::to_string(i));
    ASSERT_TRUE(eventually([&] { return homes->hung_reads > 0; }));
    EXPECT_EQ(names.find(2, "/fine", "0").name, "");
    EXPECT_TRUE(eventually([&] { return names.collect() == std::vector<std::string>{"0"}; }));
    EXPECT_EQ(names.find(2, "/fine", "0").name, "web");
    EXPECT_EQ(names.find(1, "/hung", "0").name, "");
    names.wait(millisecond);
  }
  homes->release.set_value();
  // The thread has let go of its reader, and has dropped the rest of its queue.
  ASSERT_TRUE(eventually([&] { return homes.use_count() == 1; }));
  EXPECT_EQ(homes->hung_reads, 1);
}

TEST(RootlessNames, AUsersQueueIsBoundedAndTheNewestAreNamedInTheEnd) {
  const auto homes = std::make_shared<Homes>();
  RootlessNames names(reader_of(homes));
  std::ignore = names.find(1, "/hung", "0");
  ASSERT_TRUE(eventually([&] { return homes->hung_reads > 0; }));
  for (int i = 1; i < 1000; ++i) std::ignore = names.find(1, "/hung", std::to_string(i));
  homes->release.set_value();
  names.wait(minute);
  EXPECT_EQ(homes->hung_reads, RootlessNames::max_containers + 1);
  std::ignore = names.collect();
  names.wait(minute);
  EXPECT_EQ(names.collect().size(), RootlessNames::max_containers);
  EXPECT_EQ(names.find(1, "/hung", "999").name, "web");
}

TEST(RootlessNames, AMissingNameIsGivenUp) {
  const auto homes = std::make_shared<Homes>();
  RootlessNames names(reader_of(homes));
  for (int tick = 0; tick < 30; ++tick) {
    std::ignore = names.find(1, "/empty", "0");
    names.wait(minute);
    EXPECT_TRUE(names.collect().empty());
  }
  EXPECT_EQ(homes->empty_reads, RootlessNames::max_reads);
}

TEST(RootlessNames, ACostlyReadIsFollowedByARest) {
  RootlessNames names([](const std::string&, const std::string&) {
    const auto cpu_time = [] {
      timespec time{};
      ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    const auto end = cpu_time() + 10ms;
    while (cpu_time() < end) continue;
    return ContainerRecord{.name = "web"};
  });
  const auto start = std::chrono::steady_clock::now();
  for (const char* id : {"0", "1"}) std::ignore = names.find(1, "/big", id);
  names.wait(minute);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 200ms);
  EXPECT_EQ(names.collect().size(), 2U);
}

}  // namespace
}  // namespace ww::workload
