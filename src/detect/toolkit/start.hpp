// Recognises the runs of runtimes and launchers, and the point at which one hands over to its container.
#pragma once

#include <memory>

#include "detect/toolkit/family.hpp"
#include "detect/toolkit/program.hpp"

namespace ww::detect::toolkit {

/// A runtime or launcher that is known to be one, or nothing.
[[nodiscard]] std::shared_ptr<const Member> listed_starter(const Exec& exec, const ToolkitSettings& settings);
/// A program of the host, called as a runtime is to create a container, or nothing. It has yet to prove
/// itself.
[[nodiscard]] std::shared_ptr<const Member> unlisted_runtime(const Exec& exec);
/// A process in which a runtime that we did not see is creating a container, or nothing.
[[nodiscard]] std::shared_ptr<const Member> runtime_from_outside(const Exec& exec);

/// Runtimes run themselves again, from /proc/self/exe or from a sealed copy with no path of its own.
[[nodiscard]] bool is_runtime_again(const ProcessExec& exec, const Member& runtime);
/// Whether this exec, below `start`, is of the container's own program.
[[nodiscard]] bool enters_container(const ProcessExec& exec, const Start& start);

}  // namespace ww::detect::toolkit
