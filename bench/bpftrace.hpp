#pragma once

#include <string>

#include "support/child.hpp"
#include "support/temp_dir.hpp"

namespace ww::bench {

/// bpftrace running process.bt on one cgroup, with its probes attached.
class Bpftrace {
 public:
  explicit Bpftrace(const std::string& cgroup);

  [[nodiscard]] test::Child& process() { return child_; }
  [[nodiscard]] std::string output() const { return dir_ / "output"; }

 private:
  test::TempDir dir_;
  test::Child child_;
};

}  // namespace ww::bench
