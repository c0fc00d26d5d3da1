#include "event/workload.hpp"

#include <fmt/core.h>

namespace ww {
namespace {

std::string container_label(const std::string& id, const std::string& name) {
  const std::string brief = id.size() == 64 ? id.substr(0, 12) : id;
  return name.empty() || name == id ? "container " + brief : fmt::format("container {} ({})", name, brief);
}

/// The pod or container, with `id` and `name` for the container's. Empty if there is neither.
std::string pod_or_container_label(const Workload& w, const std::string& id, const std::string& name) {
  if (!w.pod.empty()) {
    const std::string pod = fmt::format("pod {}{}{}", w.namespace_, w.namespace_.empty() ? "" : "/", w.pod);
    return name.empty() ? pod : fmt::format("container {} of {}", name, pod);
  }
  if (!id.empty()) return container_label(id, name);
  return w.pod_uid.empty() ? "" : "pod " + w.pod_uid;
}

std::string job_vm_or_unit_label(const Workload& w) {
  if (!w.slurm_job.empty()) return "Slurm job " + w.slurm_job;
  if (!w.vm.empty()) return "VM " + w.vm;
  return w.unit.empty() ? "" : "unit " + w.unit;
}

}  // namespace

bool is_guest(const Workload& workload) {
  return !workload.container_id.empty() || !workload.pod_uid.empty() || !workload.slurm_job.empty() ||
         !workload.vm.empty();
}

std::string workload_key(const Workload* workload) {
  if (workload == nullptr) return "host";
  if (!workload->outer_container_id.empty()) return "container:" + workload->outer_container_id;
  if (!workload->slurm_job.empty()) return "slurm:" + workload->slurm_job;
  if (!workload->vm.empty()) return "vm:" + workload->vm;
  // Users of different tenants can share a unit, and must not share alerts.
  const std::string tenant = workload->tenant.empty() ? "" : "@" + workload->tenant;
  if (!workload->unit.empty()) return "unit:" + workload->unit + tenant;
  if (!workload->container_id.empty()) return "container:" + workload->container_id;
  if (!workload->pod_uid.empty()) return "pod:" + workload->pod_uid;
  if (workload->cgroup.size() > 1) return "cgroup:" + workload->cgroup + tenant;
  return "host" + tenant;
}

std::string workload_label(const Workload* workload) {
  if (workload == nullptr) return "the host";
  const Workload& w = *workload;
  if (!w.outer_container_id.empty()) {
    // A nested container with no name of its own bears that of the outer one.
    const std::string name = w.container_name == w.outer_container_name ? "" : w.container_name;
    return container_label(w.container_id, name) + " inside " +
           pod_or_container_label(w, w.outer_container_id, w.outer_container_name);
  }
  const std::string inner = pod_or_container_label(w, w.container_id, w.container_name);
  const std::string outer = job_vm_or_unit_label(w);
  if (inner.empty()) return outer.empty() ? "the host" : outer;
  return outer.empty() ? inner : inner + " inside " + outer;
}

}  // namespace ww
