#pragma once

#include <string>

namespace ww::test {

/// A throwaway cgroup v2 subtree, to confine the agent to. When it goes, all within it is killed, and it is
/// removed, along with the copies that runtimes make of it in cgroup v1 hierarchies.
class Scope {
 public:
  Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// The folder, for `--scope`.
  [[nodiscard]] const std::string& dir() const { return dir_; }
  /// The path within the hierarchy, as /proc/PID/cgroup gives it.
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes a cgroup below, and returns its folder.
  std::string child(const std::string& relative) const;

 private:
  std::string path_;
  std::string dir_;
};

}  // namespace ww::test
