#include "accel/discovery.hpp"
#include "accel/nvml_service.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace ww::cli {
namespace {

Result<Exit> run(const Arguments& arguments) {
  std::optional<pid_t> parent;
  if (const auto text = arguments.value("--parent")) {
    parent = parse_number<pid_t>(*text);
    if (!parent) return fail("--parent: '{}' is not a process id", *text);
  }
  WW_TRY(accel::serve_nvml(arguments.value("--library").value_or(accel::nvml_soname), parent));
  return Exit::clean;
}

const Registration nvml_helper({
    .name = "nvml-helper",
    .help = "read the GPUs through NVML, once for each byte on standard input",
    .options = {{.name = "--library", .value_name = "FILE", .help = "the NVML library to load"},
                {.name = "--parent",
                 .value_name = "PID",
                 .help = "die with this process, which is the parent"}},
    .run = run,
    .hidden = true,
});

}  // namespace
}  // namespace ww::cli
