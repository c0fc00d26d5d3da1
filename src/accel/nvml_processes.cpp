#include "accel/nvml_processes.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"

namespace ww::accel::nvml {
namespace {

using Memory = std::map<Pid, std::optional<std::uint64_t>>;

/// Grows `entries` until what `fill(entries, &count)` has to say fits. On failure it is left empty.
template <class Entry, class Fill>
nvmlReturn_t read_list(std::vector<Entry>& entries, Fill fill) {
  constexpr std::size_t max_entries = 16 * max_processes;
  nvmlReturn_t code = NVML_ERROR_INSUFFICIENT_SIZE;
  for (std::size_t size = 128; code == NVML_ERROR_INSUFFICIENT_SIZE && size <= max_entries;) {
    entries.assign(size, Entry{});
    auto count = static_cast<unsigned>(size);
    code = fill(entries.data(), &count);
    entries.resize(code == NVML_SUCCESS ? std::min<std::size_t>(count, size) : 0);
    // With room to spare, since the list can grow between two calls.
    size = std::max(2 * size, std::size_t{count} + 64);
  }
  return code;
}

template <class Info>
nvmlReturn_t add_list(Memory& memory, nvmlReturn_t (*function)(nvmlDevice_t, unsigned*, Info*),
                      nvmlDevice_t device) {
  std::vector<Info> infos;
  const nvmlReturn_t code =
      read_list(infos, [&](Info* first, unsigned* count) { return call(function, device, count, first); });
  Memory listed;
  for (const Info& info : infos) {
    // Within a list, a process appears once for each MIG instance that it uses.
    auto& bytes = listed.try_emplace(info.pid, 0).first->second;
    const bool known = info.usedGpuMemory != static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE);
    bytes = bytes && known ? std::optional<std::uint64_t>(*bytes + info.usedGpuMemory) : std::nullopt;
  }
  // A process in two lists shows all of its memory in each.
  for (const auto& [pid, bytes] : listed) memory[pid] = std::max(memory[pid], bytes);
  return code;
}

nvmlReturn_t read_memory(const Library& library, nvmlDevice_t device, Memory& memory) {
  const auto add = [&](auto* v3, auto* v2, auto* v1) {
    nvmlReturn_t code = add_list(memory, v3, device);
    if (code == NVML_ERROR_FUNCTION_NOT_FOUND) code = add_list(memory, v2, device);
    if (code == NVML_ERROR_FUNCTION_NOT_FOUND) code = add_list(memory, v1, device);
    return code;
  };
  const nvmlReturn_t compute =
      add(library.nvmlDeviceGetComputeRunningProcesses_v3, library.nvmlDeviceGetComputeRunningProcesses_v2,
          library.nvmlDeviceGetComputeRunningProcesses);
  const nvmlReturn_t graphics =
      add(library.nvmlDeviceGetGraphicsRunningProcesses_v3, library.nvmlDeviceGetGraphicsRunningProcesses_v2,
          library.nvmlDeviceGetGraphicsRunningProcesses);
  const nvmlReturn_t mps = add(library.nvmlDeviceGetMPSComputeRunningProcesses_v3,
                               library.nvmlDeviceGetMPSComputeRunningProcesses_v2,
                               library.nvmlDeviceGetMPSComputeRunningProcesses);
  // A GPU may lack graphics or MPS, but each can compute.
  for (const nvmlReturn_t code : {graphics, mps}) {
    if (compute == NVML_SUCCESS && code != NVML_SUCCESS && !is_unsupported(code)) return code;
  }
  return compute;
}

class MeanPercent {
 public:
  /// What is no percentage, such as NVML_VALUE_NOT_AVAILABLE, does not count.
  void add(unsigned percent) {
    if (percent > 100) return;
    sum_ += percent;
    ++count_;
  }
  [[nodiscard]] std::optional<std::uint32_t> value() const {
    if (count_ == 0) return std::nullopt;
    return (sum_ + count_ / 2) / count_;
  }

 private:
  std::uint32_t sum_ = 0;
  std::uint32_t count_ = 0;
};

struct Activity {
  MeanPercent sm, memory, encoder, decoder;
};

nvmlReturn_t read_activity(const Library& library, nvmlDevice_t device, unsigned long long& last_seen,
                           std::map<Pid, Activity>& activity) {
  // Samples carry the wall clock, in microseconds. Were it set back, new ones would count as seen.
  const unsigned long long since = std::min<unsigned long long>(last_seen, unix_now() / 1000);
  std::vector<nvmlProcessUtilizationSample_t> samples;
  const nvmlReturn_t code = read_list(samples, [&](auto* first, unsigned* count) {
    return call(library.nvmlDeviceGetProcessUtilization, device, first, count, since);
  });
  last_seen = since;
  for (const nvmlProcessUtilizationSample_t& sample : samples) {
    if (sample.pid == 0) continue;
    last_seen = std::max(last_seen, sample.timeStamp);
    Activity& sums = activity[sample.pid];
    sums.sm.add(sample.smUtil);
    sums.memory.add(sample.memUtil);
    sums.encoder.add(sample.encUtil);
    sums.decoder.add(sample.decUtil);
  }
  return code;
}

}  // namespace

Processes read_processes(const Library& library, nvmlDevice_t device, const GpuUse& whole,
                         unsigned long long& last_seen) {
  Memory memory;
  Processes result{.error = read_memory(library, device, memory)};
  const bool first_reading = last_seen == 0;
  std::map<Pid, Activity> activity;
  const nvmlReturn_t code = read_activity(library, device, last_seen, activity);
  if (code == NVML_ERROR_NOT_FOUND) last_seen = std::max(last_seen, 1ULL);

  // A process with samples and no context has just ended, and holds no memory. But the first reading reaches
  // far back, to pids that may have new owners.
  if (!first_reading) {
    const auto unlisted = result.error == NVML_SUCCESS ? std::optional<std::uint64_t>(0) : std::nullopt;
    for (const auto& [pid, sums] : activity) memory.try_emplace(pid, unlisted);
  }
  // Idle processes get no samples. A busy GPU with no samples at all, though, does not say whose work it is.
  const bool answered = code == NVML_SUCCESS || code == NVML_ERROR_NOT_FOUND;
  const bool others_idle = answered && (!activity.empty() || whole.sm_percent == 0U);

  for (const auto& [pid, bytes] : memory) {
    if (pid == 0) continue;  // outside our pid namespace
    if (result.list.size() == max_processes) {
      result.error = NVML_ERROR_INSUFFICIENT_SIZE;
      break;
    }
    GpuUse use;
    if (const auto found = activity.find(pid); found != activity.end()) {
      const Activity& sums = found->second;
      use = {sums.sm.value(), sums.memory.value(), sums.encoder.value(), sums.decoder.value()};
    } else if (others_idle) {
      use = {0, 0, 0, 0};
    }
    use.memory_bytes = bytes;
    result.list.push_back({.pid = pid, .use = use});
  }
  return result;
}

}  // namespace ww::accel::nvml
