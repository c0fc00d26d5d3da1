#include "workload/attribution/runtime_call.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "workload/attribution/cgroup_path.hpp"
#include "workload/attribution/words.hpp"

namespace ww::workload {
namespace {

constexpr std::string_view verbs =
    "create run restore start exec kill delete state pause resume ps events update checkpoint wait";

// The options that take the next word as their value, over all four runtimes.
constexpr std::string_view global_options = "root log log-format log-level criu rootless cgroup-manager";
constexpr std::string_view create_options =
    "b bundle console-socket pid-file pidfd-socket preserve-fds config user-log pass-fd exec-fd";
constexpr std::string_view checkpoint_options =
    "image-path work-path parent-path page-server status-fd manage-cgroups-mode empty-ns lsm-profile "
    "lsm-mount-context network-lock compression";
constexpr std::string_view exec_options =
    "console-socket pid-file pidfd-socket preserve-fds internal-pid-file pass-fd exec-fd cwd e env u user g "
    "additional-gids p process process-label apparmor c cap cgroup";

/// `runc` for `runc.amd64` and `sysbox-runc`. An unknown runtime keeps its name.
std::string runtime_named(std::string_view program) {
  for (const std::string_view word : split(program, "-._ ")) {
    if (is_one_of(word, "runc crun runsc youki")) return std::string(word);
  }
  return tame(program);
}

bool takes_value(const RuntimeCall& call, std::string_view option) {
  if (call.verb.empty())
    return is_one_of(option, global_options) || (call.runtime == "youki" && is_one_of(option, "r l"));
  if (call.verb == "exec") return is_one_of(option, exec_options);
  if (call.verb == "update") return !is_one_of(option, "h help");
  if (call.verb == "ps") return is_one_of(option, "f format");
  if (call.verb == "events") return option == "interval";
  if (call.verb == "kill" || call.verb == "wait") return is_one_of(option, "pid rootpid");
  if (call.creates() && (option == "f" || is_one_of(option, create_options))) return true;
  return is_one_of(option, checkpoint_options);
}

/// Reads the option at `argv[i]`, and leaves `i` at its last word.
void read_option(RuntimeCall& call, std::span<const std::string> argv, std::size_t& i) {
  // Go's parsers take a long option after one dash as well as two.
  const bool one_dash = !argv[i].starts_with("--");
  std::string_view name = std::string_view(argv[i]).substr(one_dash ? 1 : 2);
  std::string_view value;
  if (one_dash && name.size() > 1 && name[0] == 'b' && name[1] != '=' &&
      is_one_of(call.runtime, "crun youki")) {
    value = name.substr(1);
    name = "b";
  } else if (const std::size_t equals = name.find('='); equals != std::string_view::npos) {
    value = name.substr(equals + 1);
    name = name.substr(0, equals);
  } else if (takes_value(call, name) && i + 1 < argv.size()) {
    value = argv[++i];
  }
  if (call.verb.empty() && is_one_of(name, "root r")) call.state_root = value;
  if (call.creates() && is_one_of(name, "bundle b")) call.bundle = value;
}

/// The runtimes refuse other ids, and ours become parts of paths.
bool is_valid_id(std::string_view id) {
  const auto allowed = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '+' || c == '-' || c == '.';
  };
  return !id.empty() && id.size() <= 255 && id != "." && id != ".." &&
         std::all_of(id.begin(), id.end(), allowed);
}

}  // namespace

bool RuntimeCall::creates() const {
  return is_one_of(verb, "create run restore");
}

std::optional<RuntimeCall> parse_runtime_call(std::string_view program_name,
                                              std::span<const std::string> argv, std::string_view cwd) {
  const auto is_verb = [](const std::string& word) { return is_one_of(word, verbs); };
  // This is all that most execs cost.
  if (argv.size() < 3 ||
      !(argv[1].starts_with('-') ? std::any_of(argv.begin() + 2, argv.end(), is_verb) : is_verb(argv[1]))) {
    return std::nullopt;
  }
  RuntimeCall call{.runtime = runtime_named(base_name(program_name))};

  for (std::size_t i = 1; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    if (word == "--help" || word == "-h") return std::nullopt;
    if (word.size() > 1 && word[0] == '-') {
      read_option(call, argv, i);
    } else if (!call.verb.empty()) {
      if (call.id.empty()) call.id = word;
      // Options may follow the id of a new container. After `exec`, what follows is the command.
      if (!call.creates()) break;
    } else if (is_verb(word)) {
      call.verb = word;
    } else {
      // runsc has too many global options to list; a word after one is its value, unless it is a verb.
      const std::string& before = argv[i - 1];
      const bool value =
          call.runtime == "runsc" && before.starts_with('-') && before.find('=') == before.npos;
      if (!value || is_one_of(word, "boot gofer do debug spec list")) return std::nullopt;
    }
  }
  if (!is_valid_id(call.id)) return std::nullopt;
  if (call.creates()) {
    call.bundle =
        call.bundle.empty() || call.bundle == "." ? std::string(cwd) : absolute_from(cwd, call.bundle);
  }
  if (!call.state_root.empty()) call.state_root = absolute_from(cwd, call.state_root);
  return call;
}

}  // namespace ww::workload
