// Every view's address. It is all in the fragment, so the server has one page to serve.
import { useEffect, useState } from "preact/hooks";
import { query } from "./api/client";
import { severities, type Severity } from "./api/types";

/** Named as the API names them. */
export type AlertQuery = {
  min_severity?: Severity;
  rule?: string;
  workload?: string;
  incident?: string;
  cursor?: string;
};

export type Route =
  | { page: "alerts"; query: AlertQuery }
  | { page: "alert"; id: string }
  | { page: "gpus" | "sensors" | "unknown" };

export const links = {
  alerts: (members: AlertQuery = {}) => `#/alerts${query(members)}`,
  alert: (id: string) => `#/alerts/${encodeURIComponent(id)}`,
  gpus: "#/gpus",
  sensors: "#/sensors",
};

function parseAlertQuery(search: string | undefined): AlertQuery {
  const members = new URLSearchParams(search);
  const text = (name: string) => members.get(name) ?? undefined;
  return {
    min_severity: severities.find((severity) => severity === text("min_severity")),
    rule: text("rule"),
    workload: text("workload"),
    incident: text("incident"),
    cursor: text("cursor"),
  };
}

function parseRoute(fragment: string): Route {
  const [path = "", search] = fragment.replace(/^#?\/?/, "").split("?");
  if (path === "" || path === "alerts") return { page: "alerts", query: parseAlertQuery(search) };
  if (path === "gpus" || path === "sensors") return { page: path };
  const id = /^alerts\/([^/]+)$/.exec(path)?.[1];
  try {
    return id ? { page: "alert", id: decodeURIComponent(id) } : { page: "unknown" };
  } catch {
    return { page: "unknown" };
  }
}

export function useRoute(): Route {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = () => setFragment(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return parseRoute(fragment);
}
