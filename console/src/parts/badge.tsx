import type { Sensor, Severity } from "../api/types";

export function SeverityBadge({ severity }: { severity: Severity }) {
  return <span class={`badge capital ${severity}`}>{severity}</span>;
}

const sensorTones = { working: "good", degraded: "warn", blind: "bad", absent: "info" };

export function SensorBadge({ state }: { state: Sensor["state"] }) {
  return <span class={`badge capital ${sensorTones[state]}`}>{state}</span>;
}
