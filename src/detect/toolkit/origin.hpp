// toolkit.foreign-binary: is the hook the file that the operator installed?
#pragma once

#include <vector>

#include "detect/signal.hpp"
#include "detect/toolkit/family.hpp"
#include "detect/toolkit/program.hpp"

namespace ww::detect::toolkit {

void judge_toolkit_origin(const Exec& exec, const ToolkitProgram& program, const Start* start,
                          const ToolkitSettings& settings, std::vector<Signal>& out);
/// Another vendor's hook may live anywhere that is root's alone and is meant to last.
void judge_other_origin(const Exec& exec, const Start& start, const ToolkitSettings& settings,
                        std::vector<Signal>& out);

}  // namespace ww::detect::toolkit
