#pragma once

#include <vector>

#include "server/route.hpp"

namespace ww::server {

/// The console's files. They hold no data and need no key: the console is where a key is entered.
void add_console_routes(std::vector<Route>& routes);

}  // namespace ww::server
