#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/containers.hpp"

namespace ww::demo {

/// What a scene has to work with.
struct Stage {
  const test::Scope& scope;
  test::Containers& containers;
  const test::TempDir& files;
  std::string package;  ///< the stand-in toolkit, as a package installs it
  std::string wrapped;  ///< and as the GPU Operator does
};

struct Scene {
  std::string title;
  std::string rule;  ///< the alert that it should raise; empty for none
  std::function<void(Stage&)> play;
};

/// In the order in which they are played. Each new detection adds its own.
[[nodiscard]] std::vector<Scene> scenes();

}  // namespace ww::demo
