#pragma once

#include <string>

#include "event/event.hpp"

namespace ww::detect {

/// A command line, cut to fit in a sentence or a timeline.
[[nodiscard]] std::string command_text(const ProcessExec& exec);
/// An entry that says `text` of the event, with its process and command.
[[nodiscard]] TimelineEntry timeline_entry(const Event& event, std::string text, std::string rule = {});

}  // namespace ww::detect
