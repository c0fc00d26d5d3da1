// The names of users' own containers. These lie in the users' homes, where a file can be huge and a path may
// never answer, so each user's are read on a thread of that user's own.
//
//   names.find(uid, home, id);                        // empty at first
//   for (const std::string& id : names.collect()) ... // once a second; find() knows these now
//
// For one thread, which only wait() ever holds up.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/bounded_map.hpp"
#include "base/clock.hpp"
#include "base/metric.hpp"
#include "workload/attribution/engine_files.hpp"

namespace ww::workload {

class RootlessNames {
 public:
  /// Runs on other threads and may outlive this object, so it must own all that it uses.
  using Read = std::function<ContainerRecord(const std::string& home, const std::string& id)>;

  static constexpr std::size_t max_users = 128;
  static constexpr std::size_t max_containers = 64;  ///< of one user, known or waiting
  static constexpr int max_reads = 11;               ///< for one container

  explicit RootlessNames(Read read) : read_(std::move(read)) {}

  /// What has been collected about this container. The first call has it looked for.
  [[nodiscard]] ContainerRecord find(std::uint32_t uid, const std::string& home, const std::string& id);
  /// The ids that have got a name since the last call. Has the rest looked for again.
  [[nodiscard]] std::vector<std::string> collect();
  /// Until nothing is left to read, or for `limit`.
  void wait(Nanos limit) const;

  void add_metrics(std::vector<Metric>& metrics) const;

 private:
  class Reader;
  struct Container {
    ContainerRecord record;
    int reads = 0;
    bool queued = false;
  };
  struct User {
    std::string home;
    /// The reader's thread has a share of its own, and ends when this one is dropped.
    std::shared_ptr<Reader> reader;
    BoundedMap<std::string, Container> containers{max_containers};
  };

  static void ask(User& user, const std::string& id, Container& container);

  Read read_;
  BoundedMap<std::uint32_t, User> users_{max_users};
};

}  // namespace ww::workload
