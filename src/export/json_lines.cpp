#include "export/json_lines.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/log.hpp"
#include "event/json.hpp"

namespace ww::exporting {
namespace {

constexpr std::size_t event_backlog = 4 << 20;
constexpr std::size_t alert_backlog = 16 << 20;
constexpr std::size_t kept_buffer = 512 << 10;
constexpr int patience_ms = 1000;

bool is_regular(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/// A run that was killed may have left half a line, which must not swallow our first.
void end_torn_line(const std::string& path, int fd) {
  const Fd reader(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char last = '\n';
  if (::lseek(reader.get(), -1, SEEK_END) >= 0 && ::read(reader.get(), &last, 1) == 1 && last != '\n') {
    std::ignore = ::write(fd, "\n", 1);
  }
}

}  // namespace

Result<std::unique_ptr<JsonLinesWriter>> JsonLinesWriter::open(const std::string& path) {
  const bool standard = path == "-";
  Fd fd(standard ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                 : ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const std::string name = standard ? "standard output" : path;
  if (!fd) return fail("cannot write to {}: {}", name, errno_text(errno));
  if (!standard && is_regular(fd.get())) end_torn_line(path, fd.get());
  return std::make_unique<JsonLinesWriter>(std::move(fd), name);
}

JsonLinesWriter::JsonLinesWriter(Fd fd, std::string name)
    : fd_(std::move(fd)), name_(std::move(name)), thread_([this] { run(); }) {}

JsonLinesWriter::~JsonLinesWriter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void JsonLinesWriter::add(const Event& event) {
  const bool precious = event.as<Alert>() != nullptr || event.as<EventsLost>() != nullptr;
  const std::lock_guard lock(mutex_);
  if (backlog_.size() > (precious ? alert_backlog : event_backlog)) {
    ++dropped_;
    return;
  }
  append_json(backlog_, event);
  backlog_ += '\n';
}

void JsonLinesWriter::flush() {
  const std::lock_guard lock(mutex_);
  if (!backlog_.empty()) changed_.notify_one();
}

std::uint64_t JsonLinesWriter::take_dropped() {
  const std::lock_guard lock(mutex_);
  return std::exchange(dropped_, 0);
}

bool JsonLinesWriter::closed() {
  const std::lock_guard lock(mutex_);
  return closed_;
}

std::size_t JsonLinesWriter::write_out(std::string_view bytes) {
  // A pipe that polls as writable takes PIPE_BUF bytes without blocking; more could block beyond any stop.
  const std::size_t most = is_regular(fd_.get()) ? bytes.size() : PIPE_BUF;
  bool warned = false;
  std::size_t done = 0;
  while (done < bytes.size()) {
    pollfd ready{.fd = fd_.get(), .events = POLLOUT};
    const bool writable = ::poll(&ready, 1, patience_ms) > 0;
    const ssize_t count =
        writable ? ::write(fd_.get(), bytes.data() + done, std::min(most, bytes.size() - done)) : 0;
    if (count > 0) {
      done += count;
      continue;
    }
    const int error = count < 0 ? errno : 0;
    std::unique_lock lock(mutex_);
    closed_ = error == EPIPE;
    if (closed_ || stopping_) break;
    if (error == 0 || error == EINTR || error == EAGAIN) continue;
    if (!std::exchange(warned, true))
      log::warn("cannot write to {}: {}; will keep trying", name_, errno_text(error));
    changed_.wait_for(lock, std::chrono::milliseconds(patience_ms), [&] { return stopping_; });
  }
  return done;
}

void JsonLinesWriter::run() {
  std::string batch;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || !backlog_.empty(); });
      if (backlog_.empty()) return;
      batch.swap(backlog_);
    }
    const std::size_t done = write_out(batch);
    if (done < batch.size()) {
      const std::lock_guard lock(mutex_);
      const std::string rest = batch.substr(done) + backlog_;
      log::warn("{} events could not be written to {}", std::count(rest.begin(), rest.end(), '\n'), name_);
      return;
    }
    batch.clear();
    if (batch.capacity() > kept_buffer) batch.shrink_to_fit();
  }
}

}  // namespace ww::exporting
