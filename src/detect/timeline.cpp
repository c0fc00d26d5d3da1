#include "detect/timeline.hpp"

#include "base/text.hpp"

namespace ww::detect {

std::string command_text(const ProcessExec& exec) {
  return shorten(join(exec.argv, " "), 300);
}

TimelineEntry timeline_entry(const Event& event, std::string text, std::string rule) {
  TimelineEntry entry{.ts = event.ts, .text = std::move(text), .rule = std::move(rule)};
  if (event.process) {
    entry.pid = event.process->pid;
    entry.exe = event.process->exe;
  }
  if (const auto* exec = event.as<ProcessExec>()) entry.command = command_text(*exec);
  return entry;
}

}  // namespace ww::detect
