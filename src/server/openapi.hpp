#pragma once

#include <vector>

#include "server/route.hpp"

namespace ww::server {

/// Adds /openapi.json, which describes itself and the routes before it.
void add_openapi_route(std::vector<Route>& routes);

}  // namespace ww::server
