// What warpwatch cannot see. "No alerts" means something only when this finds nothing.
import type { Sensor, Status } from "./api/types";
import { counted } from "./text/units";

export interface Gap {
  tone: "bad" | "warn";
  headline: string;
  detail?: string;
}

function sensorGaps({ name, state, detail }: Sensor): Gap[] {
  if (state === "working") return [];
  if (state !== "absent") {
    return [{ tone: state === "degraded" ? "warn" : "bad", headline: `The ${name} sensor is ${state}.`, detail }];
  }
  // A node may well have no GPU, but each one has processes.
  return name === "process" ? [{ tone: "bad", headline: "The process sensor is off.", detail }] : [];
}

export function coverageGaps({ sensors = [], events_lost: lost }: Status): Gap[] {
  const gaps = sensors.flatMap(sensorGaps);
  if (sensors.length === 0) {
    gaps.push({ tone: "bad", headline: "No sensor has reported.", detail: "Nothing is being watched yet." });
  }
  if (lost) {
    gaps.push({
      tone: "warn",
      headline: `${counted(lost, "event was", "events were")} lost.`,
      detail: "Alerts may be missing or incomplete.",
    });
  }
  return gaps;
}
