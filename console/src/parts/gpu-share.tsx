import { now } from "../api/clock";
import type { Event, GpuUsage, GpuUse, Nanos, Process } from "../api/types";
import { sharePhrase } from "../text/gpu";
import { second } from "../text/time";
import { bytes, counted } from "../text/units";
import { workloadLabel } from "../text/workload";
import { Age } from "./time";

/** Several readings must have been missed by then. */
export const isStale = (ts: Nanos) => now() - ts > 30 * second;

export function StaleMark({ ts }: { ts: Nanos }) {
  return (
    <span class="badge warn">
      <span>
        Stale: read <Age ts={ts} />
      </span>
    </span>
  );
}

function describeUse(use: GpuUse = {}): string[] {
  return [
    use.memory_bytes === undefined ? "memory unknown" : `${bytes(use.memory_bytes)} of memory`,
    ...(use.encoder_percent ? [`encoder ${use.encoder_percent}%`] : []),
    ...(use.decoder_percent ? [`decoder ${use.decoder_percent}%`] : []),
  ];
}

function describeProcesses(processes: Process[] = []): string[] {
  if (processes.length > 3) return [counted(processes.length, "process", "processes")];
  return processes.map(({ pid, exe }) => `${exe?.split("/").at(-1) ?? "process"} (pid\u00a0${pid})`);
}

/** One workload's part of one GPU, as a sentence with its details. */
export function GpuShare({ usage: { ts, workload, data } }: { usage: Event<GpuUsage> }) {
  const tenant = workload?.tenant ? [`tenant ${workload.tenant}`] : [];
  return (
    <div>
      <p>
        <strong>{workloadLabel(workload)}</strong> {sharePhrase(data.gpu, data.use, isStale(ts))}
      </p>
      <p class="minor">{[...describeUse(data.use), ...tenant, ...describeProcesses(data.processes)].join(" · ")}</p>
    </div>
  );
}
