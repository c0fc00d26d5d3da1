// toolkit.escape rests on this: the few things that a hook runs, apart from toolkit programs.
#pragma once

#include "detect/toolkit/family.hpp"
#include "detect/toolkit/program.hpp"

namespace ww::detect::toolkit {

enum class ChildKind {
  same_program,  ///< the hook again, or the interpreter that `#!/usr/bin/env` finds for its script
  helper,
  module_loader,
  containers_ldconfig,  ///< where config.toml allows that
  stranger,
};

[[nodiscard]] ChildKind classify_child(const Exec& exec, const Member& parent,
                                       const ToolkitSettings& settings);

}  // namespace ww::detect::toolkit
