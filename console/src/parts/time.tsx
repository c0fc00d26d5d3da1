import { now } from "../api/clock";
import type { Nanos } from "../api/types";
import { ago, fullTime, isoTime } from "../text/time";

/** Has no timer: each refresh of the data around it draws it again. */
export function Age({ ts }: { ts: Nanos }) {
  return (
    <time dateTime={isoTime(ts)} title={fullTime(ts)}>
      {ago(ts, now())}
    </time>
  );
}
