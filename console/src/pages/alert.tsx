import { useLive } from "../api/live";
import type { Alert, Event } from "../api/types";
import { SeverityBadge } from "../parts/badge";
import { Facts } from "../parts/facts";
import { IncidentAlerts } from "../parts/incident";
import { Lineage } from "../parts/lineage";
import { Loaded } from "../parts/loaded";
import { Empty, PageHeading, Section } from "../parts/page";
import { References } from "../parts/references";
import { Age } from "../parts/time";
import { Timeline } from "../parts/timeline";
import { WorkloadGpus } from "../parts/workload-gpus";
import { links } from "../route";
import { fullTime } from "../text/time";
import { counted } from "../text/units";
import { workloadKey } from "../text/workload";

function Resource({ alert: { node, workload = {} } }: { alert: Event<Alert> }) {
  return (
    <Section title="Resource">
      <Facts
        facts={[
          ["Node", node],
          ["Tenant", workload.tenant],
          ["Pod", workload.pod],
          ["Namespace", workload.namespace],
          ["Pod UID", workload.pod_uid, "mono"],
          ["Container", workload.container_name],
          ["Container ID", workload.container_id, "mono"],
          ["Outer container", workload.outer_container_name],
          ["Outer container ID", workload.outer_container_id, "mono"],
          ["Image", workload.image, "mono"],
          ["Runtime", workload.runtime],
          ["Slurm job", workload.slurm_job],
          ["VM", workload.vm],
          ["Unit", workload.unit],
          ["Cgroup", workload.cgroup, "mono"],
        ]}
      />
      <a href={links.alerts({ workload: workloadKey(workload) })}>All alerts on this workload</a>
    </Section>
  );
}

function Summary({ alert }: { alert: Alert }) {
  return (
    <Section title="What happened">
      <p class="lead">{alert.summary}</p>
      {alert.advice && (
        <div class="advice">
          <h3>What to do</h3>
          <p>{alert.advice}</p>
        </div>
      )}
      <References alert={alert} />
    </Section>
  );
}

function Details({ alert }: { alert: Event<Alert> }) {
  const { data } = alert;
  return (
    <>
      <PageHeading title={data.title ?? data.rule}>
        <p class="byline">
          <SeverityBadge severity={data.severity} />
          <span>Score {data.score} of 100</span>
          <span>{counted(data.count, "signal")}</span>
          <span>
            Last seen <Age ts={data.last_seen} />
          </span>
          <a class="mono" href={links.alerts({ rule: data.rule })} title="All alerts of this rule">
            {data.rule}
          </a>
        </p>
      </PageHeading>
      <div class={`columns ${data.severity}`}>
        <div>
          <Summary alert={data} />
          <Section title="Timeline">
            <Timeline entries={data.timeline ?? []} />
          </Section>
          <Section title="Process lineage">
            <Lineage lineage={data.lineage ?? (alert.process ? [alert.process] : [])} />
          </Section>
        </div>
        <div>
          <Resource alert={alert} />
          <Section title="GPUs in use now">
            <WorkloadGpus alert={alert} />
          </Section>
          {data.incident && (
            <Section title="Other alerts in this incident">
              <IncidentAlerts incident={data.incident} except={data.id} />
            </Section>
          )}
          <Section title="Record">
            <Facts
              facts={[
                ["First seen", fullTime(data.first_seen)],
                ["Last seen", fullTime(data.last_seen)],
                ["Alert ID", data.id, "mono"],
                ["Incident ID", data.incident, "mono"],
              ]}
            />
          </Section>
        </div>
      </div>
    </>
  );
}

export function AlertPage({ id }: { id: string }) {
  const alert = useLive<Event<Alert>>(`alerts/${encodeURIComponent(id)}`);
  return (
    <>
      <a class="back" href={links.alerts()}>
        ← All alerts
      </a>
      {alert.failure?.status === 404 && !alert.value ? (
        <>
          <PageHeading title="Alert not found" />
          <Empty title="The server has no alert with this ID">
            <p>The link may be incomplete, or the alert older than the server keeps.</p>
          </Empty>
        </>
      ) : (
        <Loaded live={alert} what="the alert">
          {(value) => <Details alert={value} />}
        </Loaded>
      )}
    </>
  );
}
