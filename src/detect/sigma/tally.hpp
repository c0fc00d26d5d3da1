// What one group of a correlation has counted in its window.
#pragma once

#include <cstdint>
#include <vector>

#include "detect/sigma/document.hpp"

namespace ww::detect::sigma {

/// Whether more than `span` lies between the two. Safe for any times that a recording may hold.
[[nodiscard]] inline bool outlasts(Nanos from, Nanos to, Nanos span) {
  return to > from && static_cast<std::uint64_t>(to) - from > static_cast<std::uint64_t>(span);
}

class Tally {
 public:
  /// Once a count or sum holds this many marks, it gathers new ones by this fraction of the timespan.
  static constexpr std::size_t exact_marks = 128;

  struct Sample {
    std::size_t input = 0;    ///< which of the correlation's rules matched
    std::uint64_t value = 0;  ///< a hash, for value_count
    double amount = 1;        ///< for value_sum and value_avg
  };

  /// `now` never goes back. Beyond `max_values` different values, the oldest is forgotten.
  void add(const Correlation& correlation, Nanos now, const Sample& sample, std::size_t max_values);
  /// Forgets what lies more than `timespan` before `now`.
  void expire(Nanos now, Nanos timespan);
  /// The number that the correlation's condition judges.
  [[nodiscard]] double measure(CorrelationType type) const;

 private:
  struct Mark {
    Nanos ts = 0;
    std::uint64_t value = 0;  ///< the value or rule that was seen; for counts and sums, how many events
    double amount = 0;
  };

  /// Oldest first. For temporal_ordered, marks_[n] is instead the latest start of a run of steps 0 to n.
  std::vector<Mark> marks_;
};

}  // namespace ww::detect::sigma
