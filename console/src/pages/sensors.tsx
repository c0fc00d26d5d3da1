import type { Live } from "../api/live";
import type { Sensor, Status } from "../api/types";
import { SensorBadge } from "../parts/badge";
import { Facts } from "../parts/facts";
import { Loaded } from "../parts/loaded";
import { PageHeading, Section } from "../parts/page";
import { capitalised } from "../text/sentence";

const purposes: Partial<Record<string, string>> = {
  process: "Which programs run, who started them, and for which workload.",
  gpu: "How busy each GPU is, and which workloads use it.",
};

function SensorCard({ sensor: { name, state, detail, remedy } }: { sensor: Sensor }) {
  return (
    <section class="card section sensor" aria-label={`${name} sensor`}>
      <header>
        <div>
          <h2>{name}</h2>
          <p class="minor">{purposes[name]}</p>
        </div>
        <SensorBadge state={state} />
      </header>
      {detail && <p>{capitalised(detail)}</p>}
      {remedy && (
        <div class="advice">
          <h3>What to do</h3>
          <p>{capitalised(remedy)}</p>
        </div>
      )}
    </section>
  );
}

export function SensorsPage({ status }: { status: Live<Status> }) {
  return (
    <>
      <PageHeading title="Sensors" />
      <Loaded live={status} what="the sensors' state">
        {({ sensors = [], node, version, events_lost: lost }) => (
          <div class="columns">
            <div>
              {sensors.map((sensor) => (
                <SensorCard key={sensor.name} sensor={sensor} />
              ))}
              <p class="muted">
                For a full check, run <code>warpwatch doctor</code> on the node.
              </p>
            </div>
            <div>
              <Section title="Agent">
                <Facts
                  facts={[
                    ["Node", node],
                    ["Version", version],
                    ["Events lost", lost?.toLocaleString("en") ?? "unknown"],
                  ]}
                />
              </Section>
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}
