#include "support/places.hpp"

#include <unistd.h>

#include <cstdlib>

namespace ww::test {

std::string source_path(const std::string& relative) {
  return SOURCE_DIR "/" + relative;
}

std::string build_path(const std::string& relative) {
  return BUILD_DIR "/" + relative;
}

std::string sample_path(const std::string& relative) {
  const char* chosen = std::getenv("WARPWATCH_SAMPLES");
  const std::string path = (chosen != nullptr ? chosen : source_path("../shared/samples")) + "/" + relative;
  return ::access(path.c_str(), F_OK) == 0 ? path : "";
}

}  // namespace ww::test
