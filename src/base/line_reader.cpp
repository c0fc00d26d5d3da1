#include "base/line_reader.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/text.hpp"

namespace ww {

Result<> LineReader::refill() {
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ == buffer_.size()) {
    if (end_ >= max_line)
      return fail("{}:{}:1: the line is longer than {} MiB", name_, line_ + 1, max_line >> 20);
    buffer_.resize(2 * buffer_.size());
  }
  const ssize_t count = ::read(fd_, buffer_.data() + end_, buffer_.size() - end_);
  if (count < 0) return errno == EINTR ? Result<>() : fail("cannot read {}: {}", name_, errno_text(errno));
  end_ += count;
  at_end_ = count == 0;
  return {};
}

Result<std::optional<std::string_view>> LineReader::next() {
  while (true) {
    const std::string_view rest(buffer_.data() + begin_, end_ - begin_);
    const std::size_t newline = rest.find('\n');
    if (newline == std::string_view::npos && !at_end_) {
      WW_TRY(refill());
      continue;
    }
    if (rest.empty()) return std::nullopt;
    if (++line_ == 1 && (rest.starts_with("\xff\xfe") || rest.starts_with("\xfe\xff"))) {
      return fail("{}:1:1: the file is UTF-16; save it as UTF-8", name_);
    }
    std::string_view line = rest.substr(0, newline);
    begin_ += std::min(line.size() + 1, rest.size());
    if (line.ends_with('\r')) line.remove_suffix(1);
    return without_bom(line);  // on any line, since files get concatenated
  }
}

std::string LineReader::position() const {
  return fmt::format("{}:{}", name_, line_);
}

}  // namespace ww
