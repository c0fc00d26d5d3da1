#include "store/keys.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "server/json_text.hpp"
#include "server/server.hpp"

namespace ww::cli {
namespace {

namespace json = server::json;

std::string data_dir(const Arguments& arguments) {
  return arguments.value("--data-dir").value_or(server::Settings().data_dir);
}

void print_json(const store::KeyInfo& info, std::string_view key = {}) {
  const std::string data = json::object({{"name", json::text(info.name)},
                                         {"created", std::to_string(info.created)},
                                         {"revoked", info.revoked ? std::to_string(*info.revoked) : ""},
                                         {"key", json::text_if_any(key)}});
  fmt::print("{}\n",
             json::object({{"type", json::text("Key")}, {"ts", std::to_string(unix_now())}, {"data", data}}));
}

Result<Exit> create(const Arguments& arguments) {
  WW_LET(keys, store::Keys::open(data_dir(arguments)));
  WW_LET(made, keys->create(*arguments.value("NAME")));
  if (arguments.has("--json")) {
    print_json(made.info, made.key);
  } else {
    fmt::print("{}\n", made.key);
  }
  log::info("made the key '{}' in {}; it cannot be shown again", made.info.name, data_dir(arguments));
  return Exit::clean;
}

Result<Exit> list(const Arguments& arguments) {
  WW_LET(keys, store::Keys::open_existing(data_dir(arguments)));
  WW_LET(all, keys->list());
  if (arguments.has("--json")) {
    for (const store::KeyInfo& info : all) print_json(info);
    return Exit::clean;
  }
  constexpr std::string_view row = "{:<24}  {:<24}  {}\n";
  fmt::print(row, "CREATED", "REVOKED", "NAME");
  for (const store::KeyInfo& info : all) {
    fmt::print(row, format_time(info.created), info.revoked ? format_time(*info.revoked) : "-",
               printable(info.name));
  }
  return Exit::clean;
}

Result<Exit> revoke(const Arguments& arguments) {
  WW_LET(keys, store::Keys::open_existing(data_dir(arguments)));
  WW_LET(info, keys->revoke(*arguments.value("NAME")));
  if (arguments.has("--json")) print_json(info);
  log::info("revoked the key '{}'", info.name);
  return Exit::clean;
}

const Option name_option{.name = "NAME", .help = "who or what uses the key", .required = true};
const Option data_dir_option{
    .name = "--data-dir",
    .value_name = "DIR",
    .help = "the folder that `up` uses; " + server::Settings().data_dir + " by default"};
const Option json_option{.name = "--json", .help = "write JSON Lines"};

const Registration create_command({.name = "keys create",
                                   .help = "make an API key, and print it",
                                   .options = {name_option, data_dir_option, json_option},
                                   .run = create});
const Registration list_command({.name = "keys list",
                                 .help = "show the keys' names",
                                 .options = {data_dir_option, json_option},
                                 .run = list});
const Registration revoke_command({.name = "keys revoke",
                                   .help = "end a key at once",
                                   .options = {name_option, data_dir_option, json_option},
                                   .run = revoke});

}  // namespace
}  // namespace ww::cli
