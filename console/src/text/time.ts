import type { Nanos } from "../api/types";

export const second: Nanos = 1e9;

const clockParts = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const dateAndClock = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  timeZoneName: "short",
  ...clockParts,
});
const preciseClock = new Intl.DateTimeFormat(undefined, { fractionalSecondDigits: 3, ...clockParts });

export const fullTime = (ts: Nanos) => dateAndClock.format(ts / 1e6);
export const timeOfDay = (ts: Nanos) => preciseClock.format(ts / 1e6);
export const isoTime = (ts: Nanos) => new Date(ts / 1e6).toISOString();

export function duration(span: Nanos): string {
  const seconds = span / second;
  if (seconds < 1) return `${Math.floor(seconds * 1000)} ms`;
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

export function ago(ts: Nanos, now: Nanos): string {
  if (ts - now > 60 * second) return `in ${duration(ts - now)}`;
  return now - ts < 5 * second ? "just now" : `${duration(now - ts)} ago`;
}
