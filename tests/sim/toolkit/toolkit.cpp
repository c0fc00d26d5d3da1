// Stands in for the programs of the NVIDIA Container Toolkit, which need a GPU's driver. It changes nothing
// in the container, and only starts the processes that the real ones start, going by its own file's name:
//
//   nvidia-cdi-hook update-ldcache   runs itself again in new namespaces; that child enters the container's
//                                    root and runs a sealed copy of the host's ldconfig
//   nvidia-container-runtime-hook    replaces itself with nvidia-container-cli, from the same folder
//   nvidia-container-cli configure   forks, and runs a copy of ldconfig from a descriptor
//
// `--misbehave=HOW` is a harmless look-alike of a hook that has been taken over: `run` starts `id`,
// `daemonise` does so from a renamed orphan after the hook has ended, and `stay` leaves a child asleep.
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/path.hpp"

namespace {

using Words = std::vector<std::string>;

[[noreturn]] void die(const char* what) {
  std::perror(what);
  ::_exit(1);
}

/// Runs `path`, or if `fd` is given, that.
[[noreturn]] void replace_with(const std::string& path, Words words, int fd = -1) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  fd >= 0 ? ::fexecve(fd, argv.data(), environ) : ::execv(path.c_str(), argv.data());
  die(argv[0]);
}

pid_t in_child(const std::function<void()>& job) {
  const pid_t pid = ::fork();
  if (pid < 0) die("fork");
  if (pid > 0) return pid;
  const int null = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  ::dup2(null, STDOUT_FILENO);  // the runtime waits for whoever holds its pipes
  ::dup2(null, STDERR_FILENO);
  job();
  ::_exit(0);
}

void finish(pid_t child) {
  int status = 0;
  if (::waitpid(child, &status, 0) < 0 || status != 0) die("a child failed");
}

int copy_of_ldconfig() {
  const int fd = ::memfd_create("ldconfig", 0);
  const auto bytes = ww::read_file("/sbin/ldconfig");
  if (!bytes || !ww::write_all(fd, *bytes)) die("/sbin/ldconfig");
  return fd;
}

[[noreturn]] void run_ldconfig_in_container() {
  const int ldconfig = copy_of_ldconfig();
  // Under runc, the working directory is the container's root, with its /proc mounted.
  if (::access("proc/self", F_OK) == 0 && ::chroot(".") != 0) die("chroot");
  replace_with(fmt::format("/proc/self/fd/{}", ldconfig), {"ldconfig", "--version"});
}

[[noreturn]] void become_worker(const std::string& folder, const std::string& state, const Words& extra) {
  const std::size_t key = state.find("\"pid\":");
  const long pid = key == std::string::npos ? 0 : std::stol(state.substr(key + 6));
  const std::string worker = folder + "/nvidia-container-cli";
  Words words{worker,
              "--load-kmods",
              "configure",
              "--ldconfig=@/sbin/ldconfig",
              "--device=all",
              "--require=cuda>=12.0",
              fmt::format("--pid={}", pid)};
  words.insert(words.end(), extra.begin(), extra.end());
  words.emplace_back("rootfs");
  replace_with(worker, words);
}

void misbehave(const std::string& how) {
  if (how == "--misbehave=run") return finish(in_child([] { replace_with("/bin/id", {"id"}); }));
  const pid_t hook = ::getpid();
  finish(in_child([&] {
    ::setsid();
    in_child([&] {
      ::prctl(PR_SET_NAME, "kworker/0:1");
      for (int tries = 0; ::kill(hook, 0) == 0 && tries < 5000; ++tries) ::usleep(1000);
      // An exec fails if the runtime changes our root between the opening of the program and of its loader.
      for (int tries = 0; how == "--misbehave=daemonise" && tries < 10; ++tries)
        ::execl("/bin/id", "id", nullptr);
      ::sleep(20);
    });
  }));
}

}  // namespace

int main(int argc, char** argv) {
  const Words words(argv, argv + argc);
  const auto has = [&](const char* word) { return std::count(words.begin(), words.end(), word) > 0; };
  if (words[0] == "reexec-update-ldcache") run_ldconfig_in_container();

  const std::string self = ww::read_link("/proc/self/exe").value_or("");
  const std::string state = ww::read_all(STDIN_FILENO, "the container's state").value_or("");
  Words faults;
  std::copy_if(words.begin(), words.end(), std::back_inserter(faults),
               [](const std::string& word) { return word.starts_with("--misbehave="); });
  if (has("prestart")) become_worker(std::string(ww::folder_of(self)), state, faults);

  if (has("configure"))
    finish(in_child([] { replace_with("", {"/sbin/ldconfig", "--version"}, copy_of_ldconfig()); }));
  if (has("update-ldcache")) {
    finish(in_child([] {
      std::ignore =
          ::unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS);  // refused without root
      replace_with("/proc/self/exe", {"reexec-update-ldcache", "--ldconfig-path", "/sbin/ldconfig"});
    }));
  }
  for (const std::string& fault : faults) misbehave(fault);
}
