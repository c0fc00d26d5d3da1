// These follow src/event/workload.cpp: the server filters by the same key, and alerts use the same label.
import type { Workload } from "../api/types";

export function workloadKey(w: Workload = {}): string {
  if (w.container_id) return `container:${w.container_id}`;
  if (w.pod_uid) return `pod:${w.pod_uid}`;
  if (w.slurm_job) return `slurm:${w.slurm_job}`;
  if (w.vm) return `vm:${w.vm}`;
  const tenant = w.tenant ? `@${w.tenant}` : "";
  if (w.unit) return `unit:${w.unit}${tenant}`;
  if (w.cgroup && w.cgroup !== "/") return `cgroup:${w.cgroup}${tenant}`;
  return `host${tenant}`;
}

export function workloadLabel(w: Workload = {}): string {
  if (w.pod) {
    const pod = `pod ${w.namespace ? `${w.namespace}/` : ""}${w.pod}`;
    return w.container_name ? `container ${w.container_name} of ${pod}` : pod;
  }
  if (w.container_id) {
    const id = w.container_id.length === 64 ? w.container_id.slice(0, 12) : w.container_id;
    const name = w.container_name;
    return name && name !== w.container_id ? `container ${name} (${id})` : `container ${id}`;
  }
  if (w.pod_uid) return `pod ${w.pod_uid}`;
  if (w.slurm_job) return `Slurm job ${w.slurm_job}`;
  if (w.vm) return `VM ${w.vm}`;
  return w.unit ? `unit ${w.unit}` : "the host";
}
