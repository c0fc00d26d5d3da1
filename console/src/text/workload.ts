// These follow src/event/workload.cpp: the server filters by the same key, and alerts use the same label.
import type { Workload } from "../api/types";

export function workloadKey(w: Workload = {}): string {
  if (w.outer_container_id) return `container:${w.outer_container_id}`;
  if (w.slurm_job) return `slurm:${w.slurm_job}`;
  if (w.vm) return `vm:${w.vm}`;
  const tenant = w.tenant ? `@${w.tenant}` : "";
  if (w.unit) return `unit:${w.unit}${tenant}`;
  if (w.container_id) return `container:${w.container_id}`;
  if (w.pod_uid) return `pod:${w.pod_uid}`;
  if (w.cgroup && w.cgroup !== "/") return `cgroup:${w.cgroup}${tenant}`;
  return `host${tenant}`;
}

function containerLabel(id: string, name?: string): string {
  const brief = id.length === 64 ? id.slice(0, 12) : id;
  return name && name !== id ? `container ${name} (${brief})` : `container ${brief}`;
}

function podOrContainerLabel(w: Workload, id?: string, name?: string): string {
  if (w.pod) {
    const pod = `pod ${w.namespace ? `${w.namespace}/` : ""}${w.pod}`;
    return name ? `container ${name} of ${pod}` : pod;
  }
  if (id) return containerLabel(id, name);
  return w.pod_uid ? `pod ${w.pod_uid}` : "";
}

function jobVmOrUnitLabel(w: Workload): string {
  if (w.slurm_job) return `Slurm job ${w.slurm_job}`;
  if (w.vm) return `VM ${w.vm}`;
  return w.unit ? `unit ${w.unit}` : "";
}

export function workloadLabel(w: Workload = {}): string {
  if (w.outer_container_id) {
    // A nested container with no name of its own bears that of the outer one.
    const name = w.container_name === w.outer_container_name ? undefined : w.container_name;
    const outer = podOrContainerLabel(w, w.outer_container_id, w.outer_container_name);
    return `${containerLabel(w.container_id ?? "", name)} inside ${outer}`;
  }
  const parts = [podOrContainerLabel(w, w.container_id, w.container_name), jobVmOrUnitLabel(w)];
  return parts.filter(Boolean).join(" inside ") || "the host";
}
