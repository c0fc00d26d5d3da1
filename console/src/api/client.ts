import { setClock } from "./clock";

export interface Failure {
  ok: false;
  /** Left out if no answer came. */
  status?: number;
  message: string;
}

export type Answer<T> = { ok: true; value: T } | Failure;

const deadlineMs = 10_000;

/** Tenants choose their names, and a direction override in one could make it read as another. */
function showOverrides(_: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  return value.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text, showOverrides);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** `path` is below /api/v1/. Never rejects. */
export async function get<T>(path: string, key: string): Promise<Answer<T>> {
  // fetch() throws on what cannot go in a header, and that would pass for a network fault.
  if (!/^[!-~]+$/.test(key)) return { ok: false, status: 401, message: "This is not a key." };
  try {
    const response = await fetch(`api/v1/${path}`, {
      headers: { Authorization: `Bearer ${key}` },
      cache: "no-store",
      signal: AbortSignal.timeout(deadlineMs),
    });
    setClock(response.headers.get("Date"));
    const body = parseObject(await response.text());
    if (response.ok && body) return { ok: true, value: body as T };
    const message =
      body && "error" in body && typeof body.error === "string"
        ? body.error
        : `The answer (HTTP ${response.status}) did not come from warpwatch. Check any proxy in front of it.`;
    return { ok: false, status: response.status, message };
  } catch {
    return { ok: false, message: "Check that warpwatch is running, and that this browser can reach it." };
  }
}

/** A query string, with its `?`, of the members that have a value. */
export function query(members: Record<string, string | undefined>): string {
  const given = Object.entries(members).filter((member): member is [string, string] => Boolean(member[1]));
  return given.map(([name, value], at) => `${at === 0 ? "?" : "&"}${name}=${encodeURIComponent(value)}`).join("");
}
