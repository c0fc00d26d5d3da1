// The API key. It is kept in local storage, so that a link to an alert works in a new tab.
import { useEffect, useState } from "preact/hooks";
import type { Failure } from "./client";

export interface Session {
  key?: string;
  /** The answer that turned the last key down. */
  refusal?: Failure;
}

const slot = "warpwatch.key";
const listeners = new Set<(session: Session) => void>();
let current: Session = { key: load() };

function load(): string | undefined {
  try {
    return localStorage.getItem(slot) ?? undefined;
  } catch {
    return undefined;
  }
}

function save(key: string | undefined): void {
  try {
    if (key) localStorage.setItem(slot, key);
    else localStorage.removeItem(slot);
  } catch {
    // With storage turned off, the key lasts until the page is reloaded.
  }
}

function publish(session: Session): void {
  current = session;
  for (const listener of listeners) listener(session);
}

export function signIn(key: string): void {
  save(key);
  publish({ key });
}

export function signOut(): void {
  save(undefined);
  publish({});
}

/** Names the key, since a late answer to an old key must not end a newer session. */
export function keyRefused(key: string, refusal: Failure): void {
  if (key !== current.key) return;
  save(undefined);
  publish({ refusal });
}

function takeKeyFromAddress(): void {
  if (!location.hash.startsWith("#key=")) return;
  // A plus sign is part of the key here, not a space.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  history.replaceState(null, "", "#/alerts");
  if (key) signIn(key);
}

/** Call before anything else reads the address. */
export function startSession(): void {
  takeKeyFromAddress();
  addEventListener("hashchange", takeKeyFromAddress);
  addEventListener("storage", () => {
    if (load() !== current.key) publish({ key: load() });
  });
}

export function useSession(): Session {
  const [session, setSession] = useState(current);
  useEffect(() => {
    listeners.add(setSession);
    setSession(current);
    return () => listeners.delete(setSession);
  }, []);
  return session;
}
