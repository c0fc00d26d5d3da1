// Programs that tests, benchmarks and the demo start.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/fd.hpp"

namespace ww::test {

struct Launch {
  std::vector<std::string> argv;  ///< argv[0] is looked up on PATH
  std::vector<std::string> env;   ///< `NAME=value`, added to a PATH and nothing else
  std::string cgroup;             ///< a cgroup v2 folder to start in
  std::string cwd;
  std::optional<uid_t> uid;
  std::string input;
};

struct Finished {
  int status = 0;  ///< the exit code, or 128 plus the signal
  std::string out;
  std::string err;
};

/// A running program. It is killed when this goes.
class Child {
 public:
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  /// What it has written so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;
  /// Throws if it has not ended in time.
  Finished wait(Nanos timeout = 2 * minute);
  Finished stop(int signal = SIGTERM);

 private:
  std::string name_;
  Fd out_;
  Fd err_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

Finished run(const Launch& launch);
/// Runs the built binary.
Finished run_warpwatch(std::vector<std::string> arguments);
/// Polls until `done` holds, and says whether it did in time.
bool eventually(const std::function<bool()>& done, Nanos timeout = 20 * second);

}  // namespace ww::test
