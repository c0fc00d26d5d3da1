#include "workload/file_status.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace ww::workload {

std::optional<FileStatus> file_status(const std::string& path, bool follow_link) {
  struct statx status{};
  const int flags = AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC | (follow_link ? 0 : AT_SYMLINK_NOFOLLOW);
  if (::statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS | STATX_MNT_ID, &status) != 0)
    return std::nullopt;
  return FileStatus{.id = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                    .mount_id = status.stx_mnt_id,
                    .uid = status.stx_uid,
                    .mode = status.stx_mode,
                    .links = status.stx_nlink,
                    .changed = status.stx_ctime.tv_sec * second + status.stx_ctime.tv_nsec};
}

FileId kernel_file_id(const FileStatus& status, const std::string& process_dir) {
  if (major(status.id.dev) != 0) return status.id;
  const std::string mounts = "\n" + read_file(process_dir + "/mountinfo").value_or("");
  const std::size_t line = mounts.find(fmt::format("\n{} ", status.mount_id));
  if (line == std::string::npos) return status.id;
  const auto fields = split(std::string_view(mounts).substr(line, 64), " :");  // id, parent, major, minor
  if (fields.size() < 4) return status.id;
  return {
      makedev(parse_number<unsigned>(fields[2]).value_or(0), parse_number<unsigned>(fields[3]).value_or(0)),
      status.id.inode};
}

}  // namespace ww::workload
