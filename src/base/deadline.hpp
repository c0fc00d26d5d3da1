// For reads that may never return: a hung network file system, or a process that holds its memory locked.
//
//   const std::optional<std::string> text = within_deadline(100 * millisecond, [path] { return read(path);
//   });
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/clock.hpp"

namespace ww {

/// Runs `job` on a thread of its own, and says whether it finished in time. If not, the thread is left
/// behind; while too many are, no job is started.
[[nodiscard]] bool run_within(Nanos limit, std::function<void()> job);

/// `job` may outlive the call, so it must own all that it uses.
template <class Job>
[[nodiscard]] auto within_deadline(Nanos limit, Job job) -> std::optional<decltype(job())> {
  const auto result = std::make_shared<std::optional<decltype(job())>>();
  if (!run_within(limit, [result, job = std::move(job)] { result->emplace(job()); })) return std::nullopt;
  return std::move(*result);
}

}  // namespace ww
