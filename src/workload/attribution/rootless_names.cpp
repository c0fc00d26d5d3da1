#include "workload/attribution/rootless_names.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace ww::workload {
namespace {

using Clock = std::chrono::steady_clock;

/// A reader rests this many times as long as it has worked, which leaves a user 5% of a core.
constexpr int rest_factor = 19;

/// A stuck thread outlives its user's entry, so the table of users alone does not bound them.
std::atomic<std::size_t> threads = 0;

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

/// One user's queue. It has a thread only while there is work, and holds no lock while it reads.
class RootlessNames::Reader : public std::enable_shared_from_this<Reader> {
 public:
  struct Job {
    std::string home;
    std::string id;
    ContainerRecord record;
  };

  explicit Reader(Read read) : read_(std::move(read)) {}

  /// A share that closes the reader when it is dropped, without waiting for the thread.
  static std::shared_ptr<Reader> open(Read read) {
    auto reader = std::make_shared<Reader>(std::move(read));
    return {reader.get(), [reader](Reader*) { reader->close(); }};
  }

  /// False if there is no room, or no thread to be had.
  bool add(Job job) {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() + done_.size() >= max_containers || (!running_ && !start())) return false;
    waiting_.push_back(std::move(job));
    return true;
  }

  std::vector<Job> take_done() {
    const std::lock_guard lock(mutex_);
    return std::exchange(done_, {});
  }

  void wait_until(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return !running_; });
  }

 private:
  bool start() {
    if (threads >= max_users) return false;
    ++threads;
    try {
      std::thread([self = shared_from_this()] { self->run(); }).detach();
      running_ = true;
    } catch (const std::system_error&) {
      --threads;
    }
    return running_;
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty() && !changed_.wait_until(lock, rested_, [&] { return closed_; })) {
      Job job = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      const auto before = thread_cpu_time();
      job.record = read_(job.home, job.id);
      const auto worked = thread_cpu_time() - before;
      lock.lock();
      rested_ = Clock::now() + rest_factor * worked;
      done_.push_back(std::move(job));
    }
    running_ = false;
    --threads;
    changed_.notify_all();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  Read read_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::vector<Job> done_;
  Clock::time_point rested_;
  bool running_ = false;
  bool closed_ = false;
};

ContainerRecord RootlessNames::find(std::uint32_t uid, const std::string& home, const std::string& id) {
  User* user = users_.find(uid);
  if (user == nullptr) user = &users_.put(uid, {.reader = Reader::open(read_)});
  user->home = home;
  if (const Container* known = user->containers.find(id)) return known->record;
  ask(*user, id, user->containers.put(id, {}));
  return {};
}

void RootlessNames::ask(User& user, const std::string& id, Container& container) {
  if (container.queued || !container.record.name.empty() || container.reads >= max_reads) return;
  container.queued = user.reader->add({.home = user.home, .id = id});
  if (container.queued) ++container.reads;
}

std::vector<std::string> RootlessNames::collect() {
  std::vector<std::string> named;
  for (auto& [uid, user] : users_) {
    for (Reader::Job& job : user.reader->take_done()) {
      Container* container = user.containers.find(job.id);
      if (container == nullptr) continue;
      container->queued = false;
      if (job.record.name.empty()) continue;
      container->record = std::move(job.record);
      named.push_back(std::move(job.id));
    }
    for (auto& [id, container] : user.containers) ask(user, id, container);
  }
  return named;
}

void RootlessNames::wait(Nanos limit) const {
  const Clock::time_point deadline = Clock::now() + std::chrono::nanoseconds(limit);
  for (const auto& [uid, user] : users_) user.reader->wait_until(deadline);
}

void RootlessNames::add_metrics(std::vector<Metric>& metrics) const {
  add_table_metrics(metrics, "rootless_users", users_);
  metrics.push_back({.name = "warpwatch_attribution_home_readers",
                     .help = "Users whose homes are being read for container names. One that stays is stuck.",
                     .value = static_cast<double>(threads)});
}

}  // namespace ww::workload
