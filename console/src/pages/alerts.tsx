import { query as queryString } from "../api/client";
import { useLive, type Live } from "../api/live";
import type { AlertPage, Status } from "../api/types";
import { coverageGaps } from "../coverage";
import { AlertFilters } from "../parts/alert-filters";
import { AlertTable } from "../parts/alert-table";
import { Loaded } from "../parts/loaded";
import { Empty, PageHeading } from "../parts/page";
import { links, type AlertQuery } from "../route";

interface Props {
  query: AlertQuery;
  status: Live<Status>;
}

function NoAlerts({ query, status }: Props) {
  if (Object.values(query).some(Boolean)) {
    return (
      <Empty title="No alerts match">
        <a href={links.alerts()}>Show all alerts</a>
      </Empty>
    );
  }
  if (!status.value || status.failure) {
    return (
      <Empty title="No alerts so far">
        <p>It is not known whether the sensors are watching.</p>
      </Empty>
    );
  }
  if (coverageGaps(status.value).length > 0) {
    return (
      <Empty title="No alerts, but this is not an all-clear">
        <p>warpwatch has not seen everything on this node.</p>
        <a href={links.sensors}>See what is missing</a>
      </Empty>
    );
  }
  return (
    <Empty title="No alerts">
      <p>The sensors are watching, and have lost nothing. New alerts appear here as they are raised.</p>
    </Empty>
  );
}

export function AlertsPage({ query, status }: Props) {
  const page = useLive<AlertPage>(`alerts${queryString({ ...query, limit: "50" })}`);
  const next = page.value?.next;
  return (
    <>
      <PageHeading key={query.cursor} title="Alerts" />
      <AlertFilters query={query} counts={status.value?.alerts} />
      <Loaded live={page} what="the alerts">
        {({ items = [] }) =>
          items.length > 0 ? <AlertTable alerts={items} /> : <NoAlerts query={query} status={status} />
        }
      </Loaded>
      {(query.cursor ?? next) && (
        <nav class="pager" aria-label="More alerts">
          {query.cursor && (
            <a class="button" href={links.alerts({ ...query, cursor: undefined })}>
              ← Newest
            </a>
          )}
          {next && (
            <a class="button older" href={links.alerts({ ...query, cursor: next })}>
              Older →
            </a>
          )}
        </nav>
      )}
    </>
  );
}
