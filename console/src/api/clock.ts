// The server's time. Ages come from it, so that a laptop with a wrong clock does not call fresh readings stale.
import type { Nanos } from "./types";

let skewMs = 0;

export function setClock(dateHeader: string | null): void {
  const skew = Date.parse(dateHeader ?? "") - Date.now();
  // The header counts whole seconds; following that rounding would make ages jitter.
  if (!Number.isNaN(skew)) skewMs = Math.abs(skew) > 2000 ? skew : 0;
}

export function now(): Nanos {
  return (Date.now() + skewMs) * 1e6;
}
