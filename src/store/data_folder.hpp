#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"

namespace ww::store {

/// Makes the folder and those above it, for its owner alone. An existing folder that also holds other files
/// keeps its mode, and is refused if everyone can write to it.
[[nodiscard]] Result<> prepare_folder(const std::string& path);

/// Keeps a second server out of the folder until the descriptor is closed, however its process ends.
[[nodiscard]] Result<Fd> lock_folder(const std::string& path);

}  // namespace ww::store
