// What `agent` and `up` share.
#pragma once

#include <vector>

#include "agent/agent.hpp"
#include "cli/command.hpp"

namespace ww::cli {

[[nodiscard]] Option config_option();
/// `--scope`, `--config`, `--rules`, `--output` and `--events`, then `more`.
[[nodiscard]] std::vector<Option> daemon_options(std::string output_help,
                                                 const std::vector<Option>& more = {});
/// The configuration file, with the command line laid over it.
[[nodiscard]] Result<agent::Config> daemon_config(const Arguments& arguments);

}  // namespace ww::cli
