// toolkit.linker-env: could a linker variable have put someone else's code into a hook?
#pragma once

#include <string>
#include <vector>

#include "base/bounded_map.hpp"
#include "catalog/variables.hpp"
#include "detect/signal.hpp"
#include "detect/toolkit/family.hpp"
#include "detect/toolkit/program.hpp"

namespace ww::detect::toolkit {

class LinkerEnvJudge {
 public:
  struct Subject {
    const Exec& exec;
    std::string_view name;
    const Member* hook_before;  ///< the program of the same hook that ran this one, already judged
    const Start* start;
    bool toolkit;  ///< another vendor's hook may have variables that we cannot explain
  };

  /// What a container daemon has in its environment, hooks may inherit.
  void note_daemon(const Exec& exec);
  void judge(const Subject& subject, const ToolkitSettings& settings, std::vector<Signal>& out);

 private:
  enum class Source { unexplained, daemon, image };

  [[nodiscard]] Source source_of(const Subject& subject, const std::string& assignment) const;
  void judge_variable(const Subject& subject, const std::string& assignment,
                      const catalog::LinkerVariable& variable, const ToolkitSettings& settings,
                      std::vector<Signal>& out);

  BoundedMap<std::string, bool> daemon_variables_{64};
  bool exposure_reported_ = false;
};

}  // namespace ww::detect::toolkit
