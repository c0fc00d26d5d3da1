#include "event/workload.hpp"

#include <fmt/core.h>

namespace ww {

bool is_guest(const Workload& workload) {
  return !workload.container_id.empty() || !workload.pod_uid.empty() || !workload.slurm_job.empty() ||
         !workload.vm.empty();
}

std::string workload_key(const Workload* workload) {
  if (workload == nullptr) return "host";
  if (!workload->container_id.empty()) return "container:" + workload->container_id;
  if (!workload->pod_uid.empty()) return "pod:" + workload->pod_uid;
  if (!workload->slurm_job.empty()) return "slurm:" + workload->slurm_job;
  if (!workload->vm.empty()) return "vm:" + workload->vm;
  // Users of different tenants can share a unit, and must not share alerts.
  const std::string tenant = workload->tenant.empty() ? "" : "@" + workload->tenant;
  if (!workload->unit.empty()) return "unit:" + workload->unit + tenant;
  if (workload->cgroup.size() > 1) return "cgroup:" + workload->cgroup + tenant;
  return "host" + tenant;
}

std::string workload_label(const Workload* workload) {
  if (workload == nullptr) return "the host";
  const Workload& w = *workload;
  if (!w.pod.empty()) {
    const std::string pod = fmt::format("pod {}{}{}", w.namespace_, w.namespace_.empty() ? "" : "/", w.pod);
    return w.container_name.empty() ? pod : fmt::format("container {} of {}", w.container_name, pod);
  }
  if (!w.container_id.empty()) {
    const std::string id = w.container_id.size() == 64 ? w.container_id.substr(0, 12) : w.container_id;
    const bool named = !w.container_name.empty() && w.container_name != w.container_id;
    return named ? fmt::format("container {} ({})", w.container_name, id) : "container " + id;
  }
  if (!w.pod_uid.empty()) return "pod " + w.pod_uid;
  if (!w.slurm_job.empty()) return "Slurm job " + w.slurm_job;
  if (!w.vm.empty()) return "VM " + w.vm;
  return w.unit.empty() ? "the host" : "unit " + w.unit;
}

}  // namespace ww
