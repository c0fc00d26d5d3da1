// Merges all sources into one stream, ordered by time.
#pragma once

#include <map>

#include "workload/sighting.hpp"

namespace ww::agent {

class Sequencer {
 public:
  /// A record is stamped just before it enters its ring. One that takes longer than this comes out of order,
  /// but never after anything that it caused.
  static constexpr Nanos window = 2 * millisecond;
  static constexpr std::size_t capacity = 4096;

  void push(workload::Sighting sighting) {
    const Nanos ts = sighting.ts;
    waiting_.emplace_hint(waiting_.end(), ts, std::move(sighting));
  }

  /// Hands over, in order, what is a window older than `complete`, the time up to which every source has been
  /// read; and whatever else exceeds the capacity.
  template <class Sink>
  void release(Nanos complete, Sink sink) {
    while (!waiting_.empty() &&
           (waiting_.begin()->first <= complete - window || waiting_.size() > capacity)) {
      sink(std::move(waiting_.extract(waiting_.begin()).mapped()));
    }
  }

 private:
  std::multimap<Nanos, workload::Sighting> waiting_;
};

}  // namespace ww::agent
