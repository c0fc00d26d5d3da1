import { severities, type Severity, type Status } from "../api/types";
import { links, type AlertQuery } from "../route";

const floors: Record<Severity, string> = {
  info: "All",
  low: "Low and above",
  medium: "Medium and above",
  high: "High and above",
  critical: "Critical",
};

export function AlertFilters({ query, counts }: { query: AlertQuery; counts: Status["alerts"] }) {
  const narrowedBy = (["workload", "rule", "incident"] as const).filter((name) => query[name]);
  // A cursor belongs to one filter, so a change starts again at the newest alert.
  const changed = (change: AlertQuery) => links.alerts({ ...query, ...change, cursor: undefined });
  const countFrom = (floor: number) => severities.slice(floor).reduce((sum, name) => sum + (counts?.[name] ?? 0), 0);
  return (
    <div class="filters">
      <nav class="segments" aria-label="Severity">
        {severities.map((severity, floor) => (
          <a
            key={severity}
            href={changed({ min_severity: floor === 0 ? undefined : severity })}
            aria-current={severity === (query.min_severity ?? "info")}
          >
            {floors[severity]}
            {/* The counts are of all alerts, and would mislead beside a narrower list. */}
            {counts && narrowedBy.length === 0 && <span class="count">{countFrom(floor).toLocaleString("en")}</span>}
          </a>
        ))}
      </nav>
      {narrowedBy.map((name) => (
        <a
          key={name}
          class="chip"
          href={changed({ [name]: undefined })}
          title={query[name]}
          aria-label={`Remove the ${name} filter ${query[name] ?? ""}`}
        >
          <span class="muted capital">{name}</span>
          <span class="cut">{query[name]}</span>×
        </a>
      ))}
    </div>
  );
}
