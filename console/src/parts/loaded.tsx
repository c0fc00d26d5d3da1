import type { ComponentChildren } from "preact";
import type { Live } from "../api/live";

interface Props<T> {
  live: Live<T>;
  /** For a sentence, such as `the alerts`. */
  what: string;
  children: (value: T) => ComponentChildren;
}

/** Shows a value once it has come, and says so whenever it is missing or out of date. */
export function Loaded<T>({ live: { value, failure }, what, children }: Props<T>) {
  return (
    <>
      {failure && (
        <p class="notice warn" role="status">
          <span>
            <strong>
              Could not {value === undefined ? "load" : "refresh"} {what}.
            </strong>{" "}
            {failure.status === undefined ? "Trying again." : failure.message}
          </span>
        </p>
      )}
      {value !== undefined ? children(value) : !failure && <p class="loading">Loading {what}…</p>}
    </>
  );
}
