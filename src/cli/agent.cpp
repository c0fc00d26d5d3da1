#include "cli/daemon.hpp"

namespace ww::cli {
namespace {

Result<Exit> run(const Arguments& arguments) {
  const agent::StopSignal stop;
  WW_LET(config, daemon_config(arguments));
  WW_LET(agent, agent::Agent::prepare(std::move(config), arguments.value("--scope")));
  WW_LET(file, exporting::JsonLinesWriter::open(arguments.value("--output").value_or("-")));
  WW_TRY(agent->run(stop, {.file = file.get(), .all_events = arguments.has("--events")}));
  return Exit::clean;
}

const Registration command({.name = "agent",
                            .help = "watch this node, and write alerts as JSON Lines",
                            .options = daemon_options("append alerts here; by default `-`, standard output"),
                            .run = run});

}  // namespace
}  // namespace ww::cli
