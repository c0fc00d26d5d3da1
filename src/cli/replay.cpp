#include "agent/replay.hpp"

#include "base/bounded_map.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/daemon.hpp"
#include "event/enum_name.hpp"
#include "event/json.hpp"

namespace ww::cli {
namespace {

void print_alert(const Event& event, const Alert& alert) {
  fmt::print("{}  {:8}  {:3}  {}\n    {}\n", format_time(event.ts), enum_name(alert.severity), alert.score,
             printable(alert.rule), printable(alert.summary));
}

Result<Exit> run(const Arguments& arguments) {
  WW_LET(config, daemon_config(arguments));
  const bool json = arguments.has("--json");
  std::uint64_t alerts = 0;
  bool serious = false;
  BoundedMap<std::string, std::string> shown(
      65536);  // a person wants a revision only if it says something new
  WW_LET(summary, agent::replay(*arguments.value("FILE"), config.rules, [&](const Event& event) {
           const Alert& alert = *event.as<Alert>();
           alerts += alert.revision == 1 ? 1 : 0;
           serious |= alert.severity >= Severity::medium;
           if (json) return fmt::print("{}\n", to_json(event));
           const std::string gist = fmt::format("{} {}", enum_name(alert.severity), alert.summary);
           const std::string* before = shown.find(alert.id);
           if (before == nullptr || *before != gist) print_alert(event, alert);
           shown.put(alert.id, gist);
         }));

  log::info("{} events gave {} alerts", summary.events, alerts);
  if (summary.missing > summary.unknown + summary.bad_lines) {
    log::warn("{} events are missing from the recording, so its alerts may differ from the live run's",
              summary.missing);
  }
  if (summary.unknown > 0)
    log::warn("{} events are of types that this release does not know, and were skipped", summary.unknown);
  if (summary.bad_lines > summary.errors.size()) {
    summary.errors.push_back(fmt::format("and {} more bad lines", summary.bad_lines - summary.errors.size()));
  }
  if (summary.bad_lines > 0) return fail("{}", join(summary.errors, "\n"));
  return serious ? Exit::findings : Exit::clean;
}

const Registration command(
    {.name = "replay",
     .help = "run the detections over a recording made with `agent --events`",
     .options = {{.name = "FILE", .help = "the recording; `-` is standard input", .required = true},
                 {.name = "--rules", .value_name = "DIR", .help = "add these Sigma rules", .repeated = true},
                 {.name = "--config",
                  .value_name = "FILE",
                  .help = "add this configuration's rules; its other settings are in the recording"},
                 {.name = "--json", .help = "write JSON Lines"}},
     .run = run});

}  // namespace
}  // namespace ww::cli
