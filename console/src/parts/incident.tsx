import { query } from "../api/client";
import { useLive } from "../api/live";
import type { AlertPage } from "../api/types";
import { links } from "../route";
import { SeverityBadge } from "./badge";
import { Loaded } from "./loaded";
import { Age } from "./time";

export function IncidentAlerts({ incident, except }: { incident: string; except: string }) {
  const page = useLive<AlertPage>(`alerts${query({ incident, limit: "10" })}`);
  return (
    <Loaded live={page} what="the incident">
      {({ items = [], next }) => {
        const others = items.map(({ data }) => data).filter(({ id }) => id !== except);
        if (others.length === 0) return <p class="muted">This is the incident's only alert.</p>;
        return (
          <ul class="stack">
            {others.map(({ id, title, rule, severity, last_seen }) => (
              <li key={id}>
                <a href={links.alert(id)}>{title ?? rule}</a>
                <p class="minor">
                  <SeverityBadge severity={severity} /> <Age ts={last_seen} />
                </p>
              </li>
            ))}
            {next && (
              <li>
                <a href={links.alerts({ incident })}>All alerts in this incident</a>
              </li>
            )}
          </ul>
        );
      }}
    </Loaded>
  );
}
