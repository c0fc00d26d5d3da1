#include "agent/stop_signal.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

namespace ww::agent {

StopSignal::StopSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT}) {
    sigaddset(&signals, signal);
    std::signal(signal, SIG_DFL);  // a shell starts background jobs with SIGINT ignored
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  fd_.reset(::signalfd(-1, &signals, SFD_CLOEXEC));
  std::signal(SIGPIPE, SIG_IGN);
}

bool StopSignal::raised() const {
  pollfd pending{.fd = fd_.get(), .events = POLLIN};
  return ::poll(&pending, 1, 0) > 0;
}

}  // namespace ww::agent
