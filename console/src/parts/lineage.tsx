import type { Ancestor } from "../api/types";
import { commandLine } from "../text/command";

/** `lineage` starts at the alert's process; it is shown the other way round, in the order of events. */
export function Lineage({ lineage }: { lineage: Ancestor[] }) {
  if (lineage.length === 0) return <p class="muted">No process is tied to this alert.</p>;
  return (
    <ol class="lineage">
      {[...lineage].reverse().map(({ pid, exe, argv }, at) => (
        <li key={at} class={at === lineage.length - 1 ? "signal" : undefined}>
          <div class="when">pid {pid}</div>
          <div class="what">
            <p class="mono">{exe ?? "unknown program"}</p>
            {argv && <pre>{commandLine(argv)}</pre>}
          </div>
        </li>
      ))}
    </ol>
  );
}
