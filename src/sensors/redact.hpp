#pragma once

#include <string>
#include <vector>

namespace ww::sensors {

/// Replaces credentials with `[redacted]`, also inside a shell's `-c` text: the values of options and fields
/// with names like `token` or `password`, of environment variables and of HTTP headers; passwords in URLs;
/// and well-known token formats. All else stays, since rules need it.
void redact(std::vector<std::string>& argv);

}  // namespace ww::sensors
