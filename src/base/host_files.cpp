#include "base/host_files.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <optional>

namespace ww {

namespace {

/// Whether `root` is another folder than our own `/`. Nothing if we may not look.
std::optional<bool> differs_from_ours(const std::string& root) {
  struct stat ours{};
  struct stat theirs{};
  if (::stat("/", &ours) != 0 || ::stat(root.c_str(), &theirs) != 0) return std::nullopt;
  return ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
}

}  // namespace

HostFiles HostFiles::find() {
  for (const pid_t pid : {1, ::getppid()}) {
    std::string root = fmt::format("/proc/{}/root/", pid);
    if (const auto differs = differs_from_ours(root)) return HostFiles(*differs ? std::move(root) : "/");
  }
  return HostFiles("/");
}

std::string HostFiles::process_dir() const {
  return root_.starts_with("/proc/") ? root_.substr(0, root_.find("/root")) : "/proc/self";
}

Result<Fd> HostFiles::open(const std::string& path, int flags) const {
  const Fd root(::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root) return fail("cannot open {}: {}", root_, errno_text(errno));
  open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  // EAGAIN: a mount or rename raced with a `..` in the path.
  for (int tries = 0; tries < 8; ++tries) {
    Fd fd(static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
    if (fd) return fd;
    if (errno != EAGAIN) break;
  }
  return fail("cannot open {}: {}", path, errno_text(errno));
}

Result<std::string> HostFiles::read(const std::string& path, std::size_t limit) const {
  // O_PATH first: merely opening a device can have effects.
  WW_LET(handle, open(path, O_PATH));
  struct stat status{};
  if (::fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return fail("cannot read {}: it is not a regular file", path);
  }
  const Fd fd(
      ::open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!fd) return fail("cannot open {}: {}", path, errno_text(errno));
  return read_all(fd.get(), path, limit);
}

}  // namespace ww
