#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace ww {

/// Reads a file of any size line by line. Line endings and BOMs are removed.
class LineReader {
 public:
  static constexpr std::size_t max_line = 16 << 20;

  LineReader(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  /// Nothing at the end. The text holds until the next call.
  [[nodiscard]] Result<std::optional<std::string_view>> next();
  /// `name:line`, of the line last read.
  [[nodiscard]] std::string position() const;

 private:
  [[nodiscard]] Result<> refill();

  int fd_;
  std::string name_;
  std::string buffer_ = std::string(256 << 10, '\0');
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t line_ = 0;
  bool at_end_ = false;
};

}  // namespace ww
