#include "sensors/scope.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>

#include "base/file.hpp"
#include "base/text.hpp"

namespace ww::sensors {
namespace {

template <class Names>
void add_numbers(const Names& names, std::vector<Pid>& out) {
  for (const auto& name : names) {
    if (const auto pid = parse_number<Pid>(name)) out.push_back(*pid);
  }
}

void add_subtree(const std::string& dir, std::vector<Pid>& out) {
  const auto names = list_folder(dir);
  if (!names) return;
  add_numbers(split(read_file(dir + "/cgroup.procs").value_or(""), "\n"), out);
  for (const std::string& name : *names) add_subtree(fmt::format("{}/{}", dir, name), out);
}

}  // namespace

Result<Scope> Scope::open(const std::string& dir) {
  struct stat status{};
  struct statfs file_system{};
  if (::stat(dir.c_str(), &status) != 0 || ::statfs(dir.c_str(), &file_system) != 0) {
    return fail("--scope {}: {}", dir, errno_text(errno));
  }
  if (file_system.f_type != CGROUP2_SUPER_MAGIC || !S_ISDIR(status.st_mode)) {
    return fail(
        "--scope {}: not a cgroup v2 folder; those are below /sys/fs/cgroup, or with hybrid cgroups below "
        "/sys/fs/cgroup/unified",
        dir);
  }
  return Scope{dir, status.st_ino};
}

std::vector<Pid> Scope::processes() const {
  std::vector<Pid> pids;
  if (!dir.empty()) {
    add_subtree(dir, pids);
  } else if (cgroup_id == 0) {
    add_numbers(list_folder("/proc").value_or(std::vector<std::string>{}), pids);
  }
  return pids;
}

bool Scope::contains(Pid pid) const {
  if (cgroup_id == 0) return true;
  const std::vector<Pid> pids = processes();
  return std::find(pids.begin(), pids.end(), pid) != pids.end();
}

}  // namespace ww::sensors
