#include "base/result.hpp"

#include <system_error>

namespace ww {

std::string errno_text(int number) {
  return std::generic_category().message(number);
}

}  // namespace ww
