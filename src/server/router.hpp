#pragma once

#include <vector>

#include "server/route.hpp"
#include "store/keys.hpp"

namespace ww::server {

/// Checks the key, the path, the method and the parameters, in that order, and then lets the route answer.
[[nodiscard]] http::Response dispatch(const std::vector<Route>& routes, store::Keys& keys,
                                      const http::Request& request);

}  // namespace ww::server
