#include "accel/nvml_service.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <vector>

#include "accel/nvml_device.hpp"
#include "accel/status.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "event/json.hpp"

namespace ww::accel {
namespace {

using namespace nvml;

std::string remedy_for(nvmlReturn_t code) {
  switch (code) {
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "load the NVIDIA driver (modprobe nvidia); in a container, the agent also needs /dev/nvidia*";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      return "the library and the loaded kernel module are of different versions, as after a driver upgrade: "
             "reload the module or reboot";
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
      return "run the agent as root, with access to /dev/nvidiactl and each /dev/nvidiaN";
    case NVML_ERROR_GPU_IS_LOST:
    case NVML_ERROR_RESET_REQUIRED:
      return "look for an Xid in the kernel log, drain the node, and reset the GPU or reboot";
    default:
      return "see whether nvidia-smi works, and look for NVRM lines in the kernel log";
  }
}

SensorStatus failure(const Library& library, std::string_view what, nvmlReturn_t code) {
  return gpu_status(code == NVML_ERROR_DRIVER_NOT_LOADED ? SensorState::absent : SensorState::blind,
                    fmt::format("{}: {}", what, library.error_text(code)), remedy_for(code));
}

class Service {
 public:
  Service(std::string path, Fd answers) : path_(std::move(path)), answers_(std::move(answers)) {}

  /// Says whether another poll can follow.
  Result<bool> answer() {
    std::optional<SensorStatus> status = library_ ? std::nullopt : start();
    if (!status) {
      WW_LET(outcome, poll());
      status = std::move(outcome);
    }
    WW_TRY(send(*status));
    return status->state == SensorState::working || status->state == SensorState::degraded;
  }

 private:
  Result<> send(Payload payload) {
    return write_all(answers_.get(), to_json({.ts = unix_now(), .data = std::move(payload)}) + "\n");
  }

  /// Gives a status if it fails.
  std::optional<SensorStatus> start() {
    const Result<Library> opened = open_library(path_);
    if (!opened) {
      return gpu_status(SensorState::blind, opened.error().message,
                        "install the NVML library of this node's NVIDIA driver, or set gpu.library to it");
    }
    const nvmlReturn_t code = opened->nvmlInit_v2();
    if (code != NVML_SUCCESS) return failure(*opened, "cannot start " + path_, code);
    library_ = *opened;
    driver_version_ = read_driver_version(*library_);
    return std::nullopt;
  }

  Result<SensorStatus> poll() {
    unsigned count = 0;
    const nvmlReturn_t code = library_->nvmlDeviceGetCount_v2(&count);
    if (code != NVML_SUCCESS) return failure(*library_, "cannot count the GPUs", code);
    if (count == 0)
      return gpu_status(SensorState::absent, "NVML finds no GPU", remedy_for(NVML_ERROR_UNKNOWN));
    // When a GPU comes or goes, the others may get new indexes.
    if (const unsigned kept = std::min(count, max_gpus); kept != devices_.size()) devices_.assign(kept, {});

    std::vector<std::string> troubles;
    nvmlReturn_t first_error = NVML_SUCCESS;
    bool any_sample = false;
    for (unsigned index = 0; index < devices_.size(); ++index) {
      devices_[index].gpu.index = index;
      Reading reading = read_device(*library_, devices_[index]);
      if (!reading.trouble.empty()) troubles.push_back(std::move(reading.trouble));
      if (first_error == NVML_SUCCESS) first_error = reading.error;
      if (!reading.sample) continue;
      any_sample = true;
      reading.sample->driver_version = driver_version_;
      WW_TRY(send(std::move(*reading.sample)));  // at once, since the next GPU may hang
    }
    if (count > max_gpus) troubles.push_back(fmt::format("only {} of {} GPUs are read", max_gpus, count));
    if (!troubles.empty()) {
      return gpu_status(any_sample ? SensorState::degraded : SensorState::blind, join(troubles, "; "),
                        first_error == NVML_SUCCESS ? "" : remedy_for(first_error));
    }
    const std::string driver = driver_version_.empty() ? "" : ", driver " + driver_version_;
    return gpu_status(SensorState::working,
                      fmt::format("{} GPU{} through NVML{}", count, count == 1 ? "" : "s", driver));
  }

  std::string path_;
  Fd answers_;
  std::optional<Library> library_;
  std::string driver_version_;
  std::vector<Device> devices_;
};

}  // namespace

Result<> serve_nvml(const std::string& library_path, std::optional<pid_t> parent) {
  // Started as /proc/self/exe, we would be listed as `exe`.
  ::prctl(PR_SET_NAME, "warpwatch-nvml");
  if (parent) {
    // The end of standard input is not enough: a call that hangs never gets to see it.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != *parent) return fail("process {} is not the parent of this one", *parent);
  }
  // The library prints on standard output, which would garble the answers.
  Fd answers(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  if (!answers || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    return fail("cannot set standard output aside: {}", errno_text(errno));
  }
  Service service(library_path, std::move(answers));
  while (true) {
    char request = 0;
    const ssize_t count = ::read(STDIN_FILENO, &request, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return fail("cannot read standard input: {}", errno_text(errno));
    if (count == 0) return {};
    WW_LET(can_go_on, service.answer());
    if (!can_go_on) return {};
  }
}

}  // namespace ww::accel
