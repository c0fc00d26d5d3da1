#include "base/version.hpp"

namespace ww {

std::string_view version() {
  return WARPWATCH_VERSION;
}

}  // namespace ww
