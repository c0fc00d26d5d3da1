#include "accel/roll_up.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace ww::accel {
namespace {

template <class T>
std::optional<T> sum(std::optional<T> a, std::optional<T> b, T most) {
  if (!a || !b) return std::nullopt;
  return *a >= most || *b >= most - *a ? most : *a + *b;
}

/// Processes are sampled at different moments, so their shares can add up to more than the whole.
GpuUse sum(const GpuUse& a, const GpuUse& b) {
  return {.sm_percent = sum(a.sm_percent, b.sm_percent, 100U),
          .memory_percent = sum(a.memory_percent, b.memory_percent, 100U),
          .encoder_percent = sum(a.encoder_percent, b.encoder_percent, 100U),
          .decoder_percent = sum(a.decoder_percent, b.decoder_percent, 100U),
          .memory_bytes = sum(a.memory_bytes, b.memory_bytes, std::numeric_limits<std::uint64_t>::max())};
}

struct Share {
  WorkloadPtr workload;
  GpuUsage usage{.use = {0, 0, 0, 0, 0}};
};

}  // namespace

std::vector<Event> roll_up(Event sample, const std::function<std::optional<Owner>(Pid)>& owner_of) {
  std::map<std::pair<std::string, std::string>, Share> shares;
  if (auto* reading = std::get_if<GpuSample>(&sample.data)) {
    for (GpuProcess& process : std::exchange(reading->processes, {})) {
      std::optional<Owner> owner = owner_of(process.pid);
      if (!owner) continue;
      process.exe = std::move(owner->exe);
      const Workload* workload = owner->workload.get();
      Share& share = shares[{workload_key(workload), workload != nullptr ? workload->tenant : ""}];
      if (!share.workload) share.workload = owner->workload;
      share.usage.gpu = reading->gpu;
      share.usage.use = sum(share.usage.use, process.use);
      share.usage.processes.push_back(process);
      reading->processes.push_back(std::move(process));
    }
  }
  std::vector<Event> events;
  events.reserve(1 + shares.size());
  const Event& first = events.emplace_back(std::move(sample));
  for (auto& [key, share] : shares) {
    events.push_back(
        {.ts = first.ts, .node = first.node, .workload = share.workload, .data = std::move(share.usage)});
  }
  return events;
}

}  // namespace ww::accel
