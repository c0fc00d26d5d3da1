#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "event/json.hpp"
#include "workload/attribution/attributor.hpp"

namespace ww::cli {
namespace {

struct Settings {
  workload::TenantMap tenants;
  HostFiles host = HostFiles::find();
  std::string node;
};

/// What is asked about: a process, or only a cgroup.
struct Subject {
  workload::Cgroups cgroups;
  ProcessPtr process;
  ProcessExec program;
};

Result<Settings> read_settings(const std::optional<std::string>& path) {
  std::array<char, 256> hostname{};
  ::gethostname(hostname.data(), hostname.size() - 1);
  Settings settings{.node = valid_utf8(hostname.data())};
  if (!path) return settings;
  WW_LET(text, read_file(*path));
  WW_LET(documents, parse_yaml(text, *path));
  if (documents.empty()) return settings;
  const Yaml& config = documents[0];
  if (config.kind != Yaml::Kind::map) return config.error("the configuration must be a map");
  if (const Yaml* node = config.find("tenants")) {
    WW_LET(tenants, workload::read_tenants(*node));
    settings.tenants = std::move(tenants);
  }
  if (const Yaml* node = config.find("host_root")) {
    WW_LET(root, node->as_text());
    if (const auto names = list_folder(root); !names) return node->error(names.error().message);
    settings.host = HostFiles(std::move(root));
  }
  if (const Yaml* node = config.find("node")) {
    WW_LET(name, node->as_text());
    settings.node = std::move(name);
  }
  return settings;
}

/// The first number on a line of /proc/PID/status.
std::optional<std::uint32_t> status_number(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, "\n")) {
    const auto words = split(line, "\t");
    if (words.size() > 1 && words[0] == name) return parse_number<std::uint32_t>(words[1]);
  }
  return std::nullopt;
}

std::vector<std::string> read_strings(const std::string& path) {
  const std::string bytes = read_file(path).value_or("");
  const auto parts = split(bytes, std::string_view("\0", 1));
  return {parts.begin(), parts.end()};
}

Result<Subject> read_process(const std::string& argument) {
  const auto pid = parse_number<Pid>(argument);
  if (!pid || *pid == 0) return fail("'{}' is not a process id; for a cgroup, use --cgroup PATH", argument);
  const std::string dir = fmt::format("/proc/{}/", *pid);
  if (::access(dir.c_str(), F_OK) != 0) return fail("there is no process {}", *pid);
  WW_LET(status, read_file(dir + "status"));
  WW_LET(cgroups, read_file(dir + "cgroup"));
  // Another user's executable and environment are closed to all but root.
  Process process{.pid = status_number(status, "Tgid:").value_or(*pid),
                  .ppid = status_number(status, "PPid:"),
                  .exe = valid_utf8(read_link(dir + "exe").value_or("")),
                  .name = valid_utf8(trim(read_file(dir + "comm").value_or(""))),
                  .uid = status_number(status, "Uid:")};
  Subject subject{.cgroups = workload::parse_proc_cgroup(cgroups),
                  .process = std::make_shared<const Process>(std::move(process))};
  if (!workload::identify(subject.cgroups.v2).slurm_job.empty() ||
      !workload::identify(subject.cgroups.v1).slurm_job.empty()) {
    subject.program = {.argv = read_strings(dir + "cmdline"), .env = read_strings(dir + "environ")};
  }
  return subject;
}

Result<Subject> read_subject(const Arguments& arguments) {
  const auto pid = arguments.value("PID");
  const auto cgroup = arguments.value("--cgroup");
  if (pid.has_value() == cgroup.has_value()) return fail("whois needs either a PID or --cgroup PATH");
  if (pid) return read_process(*pid);
  if (!cgroup->starts_with('/')) {
    return fail("'{}' is not a cgroup's path, which starts with '/' as in /proc/PID/cgroup", *cgroup);
  }
  return Subject{.cgroups = {.v2 = std::string(workload::within_hierarchy(*cgroup))}};
}

void print_row(std::string_view label, std::string_view value) {
  if (!value.empty()) fmt::print("  {:<11}{}\n", label, printable(value));
}

void print_answer(const Workload& workload, const Process* process, const std::string& user) {
  fmt::print("{}\n", printable(workload_label(&workload)));
  if (process != nullptr) {
    print_row("process",
              fmt::format("{} {}", process->pid, process->exe.empty() ? process->name : process->exe));
    print_row("user", user);
  }
  print_row("tenant", workload.tenant);
  print_row("runtime", workload.runtime);
  print_row("container", workload.container_id);
  print_row("name", workload.container_name);
  print_row("image", workload.image);
  print_row("namespace", workload.namespace_);
  print_row("pod", workload.pod);
  print_row("pod uid", workload.pod_uid);
  print_row("Slurm job", workload.slurm_job);
  print_row("VM", workload.vm);
  print_row("unit", workload.unit);
  print_row("cgroup", workload.cgroup);
}

Result<Exit> run(const Arguments& arguments) {
  WW_LET(subject, read_subject(arguments));
  WW_LET(settings, read_settings(arguments.value("--config")));
  workload::Attributor attributor(std::move(settings.tenants), std::move(settings.host));
  const std::uint32_t uid =
      subject.process ? subject.process->uid.value_or(workload::no_uid) : workload::no_uid;
  attributor.note_exec(subject.cgroups, subject.program);
  const WorkloadPtr found = attributor.of(subject.cgroups, uid);
  if (arguments.has("--json")) {
    fmt::print(
        "{}\n",
        to_json({.ts = unix_now(), .node = settings.node, .process = subject.process, .data = *found}));
  } else {
    print_answer(*found, subject.process.get(), attributor.user_name(uid));
  }
  return Exit::clean;
}

const Registration whois(
    {.name = "whois",
     .help = "Name the container, pod, job, VM or unit of a process or cgroup",
     .options = {{.name = "PID", .help = "A process on this node"},
                 {.name = "--cgroup",
                  .value_name = "PATH",
                  .help = "A path in the hierarchy, or a folder under /sys/fs/cgroup"},
                 {.name = "--config", .value_name = "FILE", .help = "The configuration, for its tenants"},
                 {.name = "--json", .help = "Write one Workload event"}},
     .run = run});

}  // namespace
}  // namespace ww::cli
