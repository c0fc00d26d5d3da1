#include "workload/attribution/users.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "workload/attribution/cgroup_path.hpp"

namespace ww::workload {

bool Users::refresh(const HostFiles& host) {
  constexpr std::size_t max_users = 65536;
  const std::string path = "/etc/passwd";
  const auto file = host.open(path, O_PATH);
  struct stat status{};
  if (!file || ::fstat(file->get(), &status) != 0) return false;
  const decltype(version_) version{static_cast<std::int64_t>(status.st_ino), status.st_size,
                                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  if (version == version_) return false;
  version_ = version;
  const auto text = host.read(path);
  if (!text) return false;

  users_.clear();
  for (const std::string_view line : split(*text, "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() < 6 || fields[0].empty() || line.starts_with('#') || users_.size() == max_users)
      continue;
    if (const auto uid = parse_number<std::uint32_t>(fields[2])) {
      users_.try_emplace(*uid, User{tame(fields[0]), std::string(fields[5])});
    }
  }
  return true;
}

const Users::User* Users::find(std::uint32_t uid) const {
  const auto found = users_.find(uid);
  return found == users_.end() ? nullptr : &found->second;
}

}  // namespace ww::workload
