import { useEffect, useState } from "preact/hooks";
import { get, type Failure } from "./client";
import { keyRefused, useSession } from "./session";

/** With both members, `value` is the last good answer and is no longer current. With neither, it is loading. */
export interface Live<T> {
  value?: T;
  failure?: Failure;
}

const refreshMs = 2000;

/** Asks for `path` again and again, one request at a time, while the tab is in view. */
export function useLive<T>(path: string): Live<T> {
  const { key } = useSession();
  const [state, setState] = useState<Live<T> & { path: string }>({ path });

  useEffect(() => {
    if (!key) return undefined;
    let stopped = false;
    let waiting = false;
    const refresh = async () => {
      if (waiting) return;
      waiting = true;
      const answer = await get<T>(path, key);
      waiting = false;
      if (stopped) return;
      if (answer.ok) setState({ path, value: answer.value });
      else if (answer.status === 401) keyRefused(key, answer);
      else setState((last) => ({ path, value: last.path === path ? last.value : undefined, failure: answer }));
    };
    const refreshIfSeen = () => {
      if (!document.hidden) void refresh();
    };
    void refresh();
    const timer = setInterval(refreshIfSeen, refreshMs);
    document.addEventListener("visibilitychange", refreshIfSeen);
    return () => {
      stopped = true;
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refreshIfSeen);
    };
  }, [path, key]);

  return state.path === path ? state : {};
}
