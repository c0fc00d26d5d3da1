#include "workload/file_trust.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/path.hpp"
#include "base/text.hpp"

namespace ww::workload {
namespace {

constexpr int max_links = 40;  // the kernel's own limit

class Walk {
 public:
  Walk(const HostFiles& host, const std::string& path) : host_(host), trust_{.path = path} { push(path); }

  InspectedFile finish() && {
    bool exists = look("");
    while (exists && !names_.empty()) exists = step();
    // The loader expands `$LIB` to a folder that exists, so a name that is missing for us is no dead end.
    if (std::count(names_.begin(), names_.end(), "..") > 0)
      note(fmt::format("{} leaves {} by '..'", trust_.path, where()));
    for (; !names_.empty(); names_.pop_back()) at_ += "/" + names_.back();
    if (exists) {
      trust_.place = Place::host;
      note(weakness_of(where(), status_.uid, status_.mode));
    }
    trust_.resolved = valid_utf8(where());
    if (!exists) status_.id.inode = 0;
    return {std::move(trust_), status_};
  }

 private:
  [[nodiscard]] std::string where() const { return at_.empty() ? "/" : at_; }

  void note(const std::string& weakness) {
    if (trust_.weakness.empty()) trust_.weakness = valid_utf8(weakness);
  }

  void push(std::string_view path) {
    for (auto names = split(path, "/"); !names.empty(); names.pop_back()) {
      if (!names.back().empty() && names.back() != ".") names_.emplace_back(names.back());
    }
  }

  bool look(const std::string& path) {
    const auto status = file_status(host_.root() + "/." + path, false);
    if (!status) return false;
    status_ = *status;
    at_ = path;
    return true;
  }

  /// Goes from the current folder to the next name. Returns whether that exists.
  bool step() {
    const std::string name = std::move(names_.back());
    names_.pop_back();
    if (name == "..") return look(at_.substr(0, at_.rfind('/')));

    const std::string folder = at_;
    const std::string folder_weakness = weakness_of(where(), status_.uid, status_.mode);
    const bool sticky = (status_.mode & S_ISVTX) != 0 && status_.uid == 0;
    // One weakness decides the matter, and beyond it could be a tenant's FUSE mount that never answers.
    const bool stop = folder + "/" + name == "/proc" || (!folder_weakness.empty() && !sticky);
    const bool exists = !stop && look(folder + "/" + name);
    if (!sticky || !exists) note(folder_weakness);
    if (!exists) {
      if (!stop && errno != ENOENT && errno != ENOTDIR)
        note(fmt::format("{}/{} cannot be examined: {}", folder, name, errno_text(errno)));
      at_ = folder + "/" + name;
      return false;
    }
    if (!S_ISLNK(status_.mode)) return true;

    if (sticky) note(weakness_of(at_, status_.uid, 0));
    const auto target = read_link(host_.root() + at_);
    if (!target || ++links_ > max_links) return false;
    push(*target);
    return look(target->starts_with('/') ? "" : folder);
  }

  const HostFiles& host_;
  FileTrust trust_;
  std::vector<std::string> names_;  ///< still to follow, the next one last
  std::string at_;                  ///< has no links; empty for the root
  FileStatus status_;
  int links_ = 0;
};

}  // namespace

std::string weakness_of(const std::string& path, std::uint32_t uid, std::uint32_t mode) {
  if (uid != 0) return fmt::format("{} belongs to uid {}", path, uid);
  if ((mode & S_IWOTH) != 0) return fmt::format("anyone can write to {}", path);
  if ((mode & S_IWGRP) != 0) return fmt::format("its group can write to {}", path);
  return {};
}

FileId root_id(const HostFiles& host) {
  return kernel_file_id(inspect_file(host, "/").status, host.process_dir());
}

InspectedFile inspect_file(const HostFiles& host, const std::string& path) {
  return Walk(host, path).finish();
}

}  // namespace ww::workload
