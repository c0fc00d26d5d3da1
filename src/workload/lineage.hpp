// Who started whom, rebuilt from events alone, so that a replay knows what the live run knew.
#pragma once

#include <memory>
#include <vector>

#include "base/bounded_map.hpp"
#include "event/event.hpp"

namespace ww::workload {

/// The most live processes that any table follows.
inline constexpr std::size_t max_processes = 131072;

/// One process running one program. Children hold on to it, so it outlives the process and its pid.
struct Generation {
  ProcessPtr process;
  WorkloadPtr workload;
  std::string argv;         ///< the first arguments, packed
  bool forked = false;      ///< it still runs its parent's program
  bool witnessed = false;   ///< the sensor saw this program start, or enter the scope
  std::uint32_t depth = 0;  ///< the length of the chain above
  std::shared_ptr<const Generation>
      parent;  ///< who started this program: the forker, or the program it replaced
};

class Lineage {
 public:
  /// An exit takes effect with the next event, so that what is said of the exit itself can still be looked
  /// up.
  void apply(const Event& event);

  [[nodiscard]] const Generation* find(Pid pid) const;
  /// The process, then those above it.
  [[nodiscard]] std::vector<Ancestor> ancestors(Pid pid) const;
  [[nodiscard]] std::size_t size() const { return live_.size(); }
  [[nodiscard]] std::uint64_t evictions() const { return live_.evictions(); }

 private:
  using Link = std::shared_ptr<const Generation>;

  [[nodiscard]] Link link_to(std::optional<Pid> pid) const;
  void add(Generation generation, Link parent);

  BoundedMap<Pid, Link> live_{max_processes};
  std::optional<Pid> exited_;
};

}  // namespace ww::workload
