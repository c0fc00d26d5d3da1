// The host's file system, also when the agent runs in a container with the host's pid namespace.
//
//   const HostFiles host = HostFiles::find();
//   WW_LET(text, host.read("/var/lib/docker/containers/9e07/config.v2.json"));
#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/file.hpp"

namespace ww {

class HostFiles {
 public:
  /// The root of pid 1. Where that is closed to us, the root of our parent, which in a container is the
  /// runtime.
  [[nodiscard]] static HostFiles find();
  /// Treats `root` as the host's `/`.
  explicit HostFiles(std::string root) : root_(std::move(root)) {}

  /// The host's `/`, as we can open it.
  [[nodiscard]] const std::string& root() const { return root_; }
  /// The folder in /proc of a process that has the host's mounts.
  [[nodiscard]] std::string process_dir() const;
  /// Opens a host path. Links resolve within the host's root, and those under /proc are refused.
  [[nodiscard]] Result<Fd> open(const std::string& path, int flags) const;
  /// Reads a regular file. A pipe or device, which a tenant could plant to stall us, is an error.
  [[nodiscard]] Result<std::string> read(const std::string& path,
                                         std::size_t limit = default_read_limit) const;

 private:
  std::string root_;
};

}  // namespace ww
