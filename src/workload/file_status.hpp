// Files as stat sees them, made comparable with what the kernel's records say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "event/process.hpp"

namespace ww::workload {

struct FileStatus {
  FileId id;  ///< with stat's device
  std::uint64_t mount_id = 0;
  std::uint32_t uid = 0;
  std::uint32_t mode = 0;
  std::uint32_t links = 0;
  Nanos changed = 0;
};

/// Asks no network file system's server, and sets off no automount. On failure errno says why.
[[nodiscard]] std::optional<FileStatus> file_status(const std::string& path, bool follow_link);

/// On btrfs and overlayfs, stat gives devices of their own making. The kernel's is in the mountinfo of a
/// process that sees the file: `process_dir` is its folder in /proc.
[[nodiscard]] FileId kernel_file_id(const FileStatus& status, const std::string& process_dir);

}  // namespace ww::workload
