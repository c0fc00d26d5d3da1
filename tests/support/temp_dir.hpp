#pragma once

#include <string>
#include <string_view>

namespace ww::test {

/// A folder that is removed with all that it holds. Like the rest of the test support, it throws on failure.
class TempDir {
 public:
  explicit TempDir(const std::string& parent = "/tmp");
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view relative) const {
    return path_ + "/" + std::string(relative);
  }
  /// Writes a file, making the folders above it. Returns its path.
  std::string write(std::string_view relative, std::string_view content, unsigned mode = 0644) const;
  std::string make_folder(std::string_view relative) const;

 private:
  std::string path_;
};

}  // namespace ww::test
