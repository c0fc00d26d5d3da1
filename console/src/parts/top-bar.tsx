import type { Live } from "../api/live";
import { signOut } from "../api/session";
import type { Status } from "../api/types";
import { links, type Route } from "../route";
import { Brand } from "./brand";

const tabs: { name: string; href: string; pages: Route["page"][] }[] = [
  { name: "Alerts", href: links.alerts(), pages: ["alerts", "alert"] },
  { name: "GPUs", href: links.gpus, pages: ["gpus"] },
  { name: "Sensors", href: links.sensors, pages: ["sensors"] },
];

export function TopBar({ page, status }: { page: Route["page"]; status: Live<Status> }) {
  const [tone, link] = status.failure ? ["bad", "Offline"] : status.value ? ["good", "Live"] : ["info", "Connecting"];
  return (
    <header class="top-bar">
      <div class="frame">
        <Brand />
        <nav aria-label="Pages">
          {tabs.map(({ name, href, pages }) => (
            <a key={name} href={href} aria-current={pages.includes(page) ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <span class="node">{status.value?.node}</span>
        <span class={`badge ${tone}`}>{link}</span>
        <button type="button" class="button" onClick={signOut}>
          Sign out
        </button>
      </div>
    </header>
  );
}
