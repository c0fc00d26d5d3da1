import type { Alert, Event } from "../api/types";
import { links } from "../route";
import { workloadLabel } from "../text/workload";
import { SeverityBadge } from "./badge";
import { Age } from "./time";

function Row({ alert: { data, node, workload } }: { alert: Event<Alert> }) {
  return (
    <tr>
      <td>
        <SeverityBadge severity={data.severity} />
      </td>
      <td>
        <a class="row-link" href={links.alert(data.id)}>
          {data.title ?? data.rule}
        </a>
        <div class="minor mono clamp">{data.rule}</div>
      </td>
      <td>
        <div class="clamp">{workloadLabel(workload)}</div>
        <div class="minor clamp">{[node, workload?.tenant].filter(Boolean).join(" · ")}</div>
      </td>
      <td class="number">{data.score}</td>
      <td class="number">{data.count.toLocaleString("en")}</td>
      <td class="number">
        <Age ts={data.last_seen} />
      </td>
    </tr>
  );
}

export function AlertTable({ alerts }: { alerts: Event<Alert>[] }) {
  return (
    <div class="card table-frame">
      <table class="alert-table">
        <thead>
          <tr>
            <th class="severity-column">Severity</th>
            <th>Alert</th>
            <th class="workload-column">Workload</th>
            <th class="number score-column">Score</th>
            <th class="number count-column">Count</th>
            <th class="number time-column">Last seen</th>
          </tr>
        </thead>
        <tbody>
          {alerts.map((alert) => (
            <Row key={alert.data.id} alert={alert} />
          ))}
        </tbody>
      </table>
    </div>
  );
}
