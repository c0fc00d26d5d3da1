// The stand-in toolkit (tests/sim/toolkit), installed as a package or as the GPU Operator installs the real
// one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/temp_dir.hpp"

namespace ww::test {

using Words = std::vector<std::string>;

/// A hook in an OCI spec.
struct HookSpec {
  std::string path;
  Words args;  ///< after argv[0]
  /// Without one, a hook inherits its invoker's. Current CDI specs set this.
  std::optional<Words> env = Words{"NVIDIA_CTK_DEBUG=false"};
  std::string stage = "createContainer";
};

/// Each returns the folder.
std::string install_toolkit(const TempDir& dir, const std::string& folder);
std::string install_operator_toolkit(const TempDir& dir, const std::string& folder);
/// Copies a program, and returns the copy's path.
std::string install_copy(const TempDir& dir, const std::string& relative, const std::string& original,
                         unsigned mode = 0755);

/// The six hooks of a container with a GPU.
[[nodiscard]] std::vector<HookSpec> cdi_hooks(const std::string& folder);
[[nodiscard]] HookSpec legacy_hook(const std::string& folder);
/// The hook as an object in JSON, for an OCI spec or, `with_stage`, a CDI spec.
[[nodiscard]] std::string hook_json(const HookSpec& hook, bool with_stage = false);
[[nodiscard]] std::string json_list(const Words& words);

}  // namespace ww::test
