#include "detect/blind_spots.hpp"

#include <fmt/core.h>

#include "detect/detectors.hpp"

namespace ww::detect {
namespace {

/// Losses are reported once a second, so this is about three seconds of loss.
constexpr std::uint32_t sustained_reports = 3;
constexpr Nanos longest_gap = 10 * second;

void judge_sensor(const SensorStatus& sensor, std::vector<Signal>& out) {
  if (sensor.state != SensorState::blind) return;
  out.push_back(
      make_signal(Detection::sensor_blind, Severity::medium,
                  fmt::format("The {} sensor is blind: {}. {}", sensor.name, sensor.detail, sensor.remedy)));
}

}  // namespace

void BlindSpotDetector::judge(const Event& event, std::vector<Signal>& out) {
  if (const auto* started = event.as<AgentStarted>()) {
    for (const SensorStatus& sensor : started->sensors) judge_sensor(sensor, out);
  } else if (const auto* sensor = event.as<SensorStatus>()) {
    judge_sensor(*sensor, out);
  } else if (const auto* lost = event.as<EventsLost>()) {
    const std::string key =
        fmt::format("{} {} {}", lost->sensor, lost->cause, workload_key(event.workload.get()));
    const Run* before = runs_.find(key);
    const bool continues = before != nullptr && event.ts - before->last <= longest_gap;
    const Run& run = runs_.put(key, {event.ts, continues ? before->reports + 1 : 1});
    if (run.reports < sustained_reports) return;
    out.push_back(make_signal(Detection::events_lost, Severity::medium,
                              fmt::format("Events of {} keep being lost ({}): {}.",
                                          workload_label(event.workload.get()), lost->sensor, lost->cause)));
  }
}

}  // namespace ww::detect
