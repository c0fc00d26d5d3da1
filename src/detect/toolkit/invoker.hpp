// toolkit.unusual-invoker and toolkit.legacy-on-cdi: who asked for this hook work, and by which path?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bounded_map.hpp"
#include "detect/signal.hpp"
#include "detect/toolkit/family.hpp"
#include "detect/toolkit/program.hpp"
#include "workload/lineage.hpp"

namespace ww::detect::toolkit {

class InvokerJudge {
 public:
  /// For the first program of a hook. `start` is the runtime or launcher above it, if there is one.
  void judge(const Exec& exec, const ToolkitProgram& program, Start* start, const workload::Lineage& lineage,
             const ToolkitSettings& settings, std::vector<Signal>& out);

 private:
  /// Returns whether the hook has a container start behind it.
  bool judge_lineage(const Exec& exec, const ToolkitProgram& program, const Start* start,
                     const workload::Lineage& lineage, std::vector<Signal>& out);

  BoundedMap<std::string, bool> reported_runtimes_{256};
  std::uint64_t cdi_starts_ = 0;  ///< since the last legacy one
  std::optional<Nanos> last_legacy_start_;
};

}  // namespace ww::detect::toolkit
