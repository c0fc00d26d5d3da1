#include "support/scope.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"
#include "support/child.hpp"
#include "support/must.hpp"

namespace ww::test {
namespace {

const std::string hierarchies = "/sys/fs/cgroup";

bool is_pure_v2() {
  return ::access((hierarchies + "/cgroup.procs").c_str(), F_OK) == 0;
}

bool remove_tree(const std::string& dir) {
  const auto names = list_folder(dir);
  if (!names) return true;
  for (const std::string& name : *names) {
    const std::string entry = fmt::format("{}/{}", dir, name);
    std::error_code ignored;
    if (std::filesystem::is_directory(entry, ignored)) remove_tree(entry);
  }
  return ::rmdir(dir.c_str()) == 0;
}

}  // namespace

Scope::Scope() {
  static int made = 0;
  path_ = fmt::format("/warpwatch-test-{}-{}", ::getpid(), ++made);
  dir_ = hierarchies + (is_pure_v2() ? "" : "/unified") + path_;
  must(::mkdir(dir_.c_str(), 0755) == 0, "make the cgroup " + dir_);
}

Scope::~Scope() {
  const Fd kill(::open((dir_ + "/cgroup.kill").c_str(), O_WRONLY | O_CLOEXEC));
  std::ignore = write_all(kill.get(), "1");
  eventually([&] { return remove_tree(dir_); });
  if (is_pure_v2()) return;
  for (const std::string& hierarchy : list_folder(hierarchies).value_or(std::vector<std::string>{})) {
    eventually([&] { return remove_tree(fmt::format("{}/{}{}", hierarchies, hierarchy, path_)); }, second);
  }
}

std::string Scope::child(const std::string& relative) const {
  std::string dir = dir_ + "/" + relative;
  std::filesystem::create_directories(dir);
  return dir;
}

}  // namespace ww::test
