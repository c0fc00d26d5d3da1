#include "detect/sigma/evidence.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "detect/sigma/fields.hpp"

namespace ww::detect::sigma {
namespace {

constexpr std::size_t max_command = 200;

std::string what_happened(const Event& event) {
  const std::string exe = event.process ? shorten(event.process->exe, max_command) : "";
  std::string command = shorten(command_line(event), max_command);
  if (event.as<ProcessExec>() != nullptr) {
    if (command.empty()) command = exe;
    return command.empty() ? "a program ran" : fmt::format("`{}` ran", command);
  }
  if (!command.empty()) return fmt::format("`{}` was found running", command);
  const std::string_view type = type_name(event.data.index());
  return exe.empty() ? fmt::format("{} event", type) : fmt::format("{} event of {}", type, exe);
}

}  // namespace

std::string place_of(const Event& event) {
  const std::string label = workload_label(event.workload.get());
  return (label == workload_label(nullptr) ? "on " : "in ") + label;
}

std::string summary_of(const RuleInfo& rule, const Event& event) {
  return fmt::format("{}: {} {}.", rule.title, what_happened(event), place_of(event));
}

TimelineEntry timeline_entry(const RuleInfo& rule, const Event& event) {
  TimelineEntry entry{
      .ts = event.ts, .text = rule.title, .command = shorten(command_line(event), max_command)};
  if (event.process) {
    entry.pid = event.process->pid;
    entry.exe = shorten(event.process->exe, max_command);
  }
  return entry;
}

}  // namespace ww::detect::sigma
