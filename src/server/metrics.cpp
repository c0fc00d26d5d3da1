#include "server/metrics.hpp"

#include <algorithm>

#include "base/version.hpp"
#include "event/enum_name.hpp"

namespace ww::server {
namespace {

using Labels = std::vector<std::pair<std::string, std::string>>;

/// Adds metrics that share their labels.
struct Series {
  std::vector<Metric>& metrics;
  Labels labels;

  template <class Number>
  void add(std::string name, std::string help, Number value) const {
    metrics.push_back({std::move(name), std::move(help), labels, static_cast<double>(value)});
  }

  /// Prometheus has ratios and watts where events have percent and milliwatts.
  template <class Number>
  void add(std::string name, std::string help, const std::optional<Number>& value, double divisor = 1) const {
    if (value) add(std::move(name), std::move(help), static_cast<double>(*value) / divisor);
  }

  [[nodiscard]] Series with(const Labels& more) const {
    Series series = *this;
    series.labels.insert(series.labels.end(), more.begin(), more.end());
    return series;
  }
};

void add_use(const Series& series, const std::string& prefix, const GpuUse& use) {
  series.add(prefix + "_sm_ratio", "Share of the time that kernels ran.", use.sm_percent, 100);
  series.add(prefix + "_memory_busy_ratio", "Share of the time spent reading or writing GPU memory.",
             use.memory_percent, 100);
  series.add(prefix + "_encoder_ratio", "Use of the video encoder.", use.encoder_percent, 100);
  series.add(prefix + "_decoder_ratio", "Use of the video decoder.", use.decoder_percent, 100);
  series.add(prefix + "_memory_used_bytes", "GPU memory in use.", use.memory_bytes);
}

void add_gpu(const Series& all, const GpuReading& reading) {
  const GpuSample& sample = *reading.sample.as<GpuSample>();
  const Series gpu = all.with({{"gpu", std::to_string(sample.gpu.index)}, {"uuid", sample.gpu.uuid}});
  gpu.with({{"name", sample.gpu.name}, {"pci", sample.gpu.pci}, {"driver_version", sample.driver_version}})
      .add("gpu_info", "Always 1, for a GPU that is reporting.", 1);
  add_use(gpu, "gpu", sample.use);
  gpu.add("gpu_memory_size_bytes", "GPU memory in all.", sample.memory_total_bytes);
  gpu.add("gpu_power_watts", "Power drawn.", sample.power_milliwatts, 1000);
  gpu.add("gpu_power_limit_watts", "The power limit in force.", sample.power_limit_milliwatts, 1000);
  gpu.add("gpu_temperature_celsius", "The GPU's temperature.", sample.temperature_celsius);
  for (const Event& usage : reading.workloads) {
    const Workload names = usage.workload ? *usage.workload : Workload{};
    add_use(gpu.with({{"workload", workload_key(usage.workload.get())},
                      {"container", names.container_name},
                      {"pod", names.pod},
                      {"namespace", names.namespace_},
                      {"tenant", names.tenant}}),
            "workload_gpu", usage.as<GpuUsage>()->use);
  }
}

bool is_stale(const GpuReading& reading, Nanos now) {
  return now - reading.sample.ts > std::max(30 * second, 3 * std::min(reading.interval, hour));
}

void add_tally(const Series& series, const store::Tally& tally) {
  series.add("store_queued", "Rows that wait to be written.", tally.queued);
  series.add("store_written_total", "Rows written.", tally.written);
  series.add("store_dropped_total", "Rows never written, because the queue was full.", tally.dropped);
  series.add("store_evicted_total", "Rows deleted for room, before their time.", tally.evicted);
}

}  // namespace

void add_node_metrics(std::vector<Metric>& metrics, const NodeView& view, Nanos now) {
  const Series all{metrics};
  all.with({{"version", std::string(version())}}).add("build_info", "Always 1.", 1);
  for (const SensorStatus& sensor : view.sensors) {
    using enum SensorState;
    for (const SensorState state : {working, degraded, blind, absent}) {
      all.with({{"sensor", sensor.name}, {"state", std::string(enum_name(state))}})
          .add("sensor_state", "1 for the state that the sensor is in.", sensor.state == state);
    }
  }
  // A counter that starts at 0 lets rate() see the first loss.
  auto lost = view.lost_by_sensor;
  for (const SensorStatus& sensor : view.sensors) lost.emplace(sensor.name, 0);
  for (const auto& [sensor, count] : lost) {
    all.with({{"sensor", sensor}}).add("events_lost_total", "Events that a sensor had to drop.", count);
  }
  for (const auto& reading : view.gpus) {
    if (!is_stale(*reading, now)) add_gpu(all, *reading);
  }
}

void add_store_metrics(std::vector<Metric>& metrics, store::Store& store) {
  const Series all{metrics};
  const store::Health health = store.health();
  all.add("store_bytes", "The size of the store's files.", health.bytes);
  all.add("store_healthy", "0 while the disk is full or writes fail.", health.trouble.empty());
  all.add("store_write_errors_total", "Writes that failed.", health.write_errors);
  add_tally(all.with({{"kind", "event"}}), health.events);
  add_tally(all.with({{"kind", "alert"}}), health.alerts);
  // A store that cannot be read is when the rest matters most, so the scrape goes on without the counts.
  const auto counts = store.reader().count_alerts();
  for (std::size_t severity = 0; counts && severity < counts->size(); ++severity) {
    all.with({{"severity", std::string(enum_name(static_cast<Severity>(severity)))}})
        .add("alerts", "Stored alerts.", (*counts)[severity]);
  }
}

}  // namespace ww::server
