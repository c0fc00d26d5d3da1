#pragma once

#include <span>
#include <string_view>

namespace ww {

/// A file compiled into the binary by embed() in cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

}  // namespace ww
