#pragma once

#include <vector>

#include "base/metric.hpp"
#include "server/node_state.hpp"
#include "store/store.hpp"

namespace ww::server {

/// Sensors, losses and GPUs. A GPU that has stopped reporting is left out, rather than frozen at its last
/// values.
void add_node_metrics(std::vector<Metric>& metrics, const NodeView& view, Nanos now);
void add_store_metrics(std::vector<Metric>& metrics, store::Store& store);

}  // namespace ww::server
