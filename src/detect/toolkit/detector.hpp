// Follows each process from runtime to hook to whatever a hook starts, and has each step judged.
// docs/detections.md says what is normal, and why.
#pragma once

#include <memory>
#include <vector>

#include "base/bounded_map.hpp"
#include "detect/toolkit/family.hpp"
#include "detect/toolkit/invoker.hpp"
#include "detect/toolkit/linker_env.hpp"
#include "workload/lineage.hpp"

namespace ww::detect::toolkit {

class Detector {
 public:
  void configure(ToolkitSettings settings) { settings_ = std::move(settings); }
  /// `lineage` must already have had the event.
  void judge(const Event& event, const workload::Lineage& lineage, std::vector<Signal>& out);

  [[nodiscard]] const auto& table() const { return members_; }

 private:
  using MemberPtr = std::shared_ptr<const Member>;

  /// Each of these returns what the process now is; nothing if it is of no further interest.
  MemberPtr on_exec(const Exec& exec, MemberPtr before, const workload::Lineage& lineage,
                    std::vector<Signal>& out);
  MemberPtr on_found(const Exec& exec, Discovery reason);
  /// A listed runtime or launcher. A container daemon is no member, but its variables are noted.
  MemberPtr recognise(const Exec& exec);
  MemberPtr start_toolkit_hook(const Exec& exec, const ToolkitProgram& program, const Member* before,
                               const workload::Lineage& lineage, std::vector<Signal>& out);
  MemberPtr start_other_hook(const Exec& exec, const Member& runtime, std::vector<Signal>& out);
  MemberPtr within_hook(const Exec& exec, const MemberPtr& before, const workload::Lineage& lineage,
                        std::vector<Signal>& out);

  void judge_toolkit_program(const Exec& exec, const ToolkitProgram& program, const Member* hook_before,
                             const Start* start, const workload::Lineage& lineage, std::vector<Signal>& out);
  void on_new_cgroup(const Event& event, std::vector<Signal>& out);
  void on_exit(const Event& event);
  void find_lingerers(Nanos now, const workload::Lineage& lineage, std::vector<Signal>& out);
  [[nodiscard]] MemberPtr member(std::optional<Pid> pid);
  void set_member(Pid pid, MemberPtr member);

  ToolkitSettings settings_;
  BoundedMap<Pid, MemberPtr> members_{workload::max_processes};
  LinkerEnvJudge linker_env_;
  InvokerJudge invoker_;
  Nanos last_loss_ = 0;
};

}  // namespace ww::detect::toolkit
