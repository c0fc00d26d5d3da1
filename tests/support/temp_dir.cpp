#include "support/temp_dir.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "support/must.hpp"

namespace ww::test {

TempDir::TempDir(const std::string& parent) : path_(parent + "/warpwatch-test-XXXXXX") {
  ::umask(022);
  must(::mkdtemp(path_.data()) != nullptr && ::chmod(path_.c_str(), 0755) == 0, "make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view relative, std::string_view content, unsigned mode) const {
  make_folder(folder_of(relative));
  std::string path = *this / relative;
  const Fd fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  must(fd && ::fchmod(fd.get(), mode) == 0, "create " + path);
  must(write_all(fd.get(), content));
  return path;
}

std::string TempDir::make_folder(std::string_view relative) const {
  std::string path = *this / relative;
  std::filesystem::create_directories(path);
  return path;
}

}  // namespace ww::test
