import type { Alert } from "../api/types";

// A rule's author may write anything here, so only a well-formed id becomes a link.
function address(id: string): string | undefined {
  if (/^T\d{4}(\.\d{3})?$/.test(id)) return `https://attack.mitre.org/techniques/${id.replace(".", "/")}/`;
  if (/^CVE-\d{4}-\d+$/.test(id)) return `https://www.cve.org/CVERecord?id=${id}`;
  return undefined;
}

export function References({ alert: { mitre = [], cves = [] } }: { alert: Alert }) {
  const references = [...mitre.map((id) => ({ id, text: `ATT&CK ${id}` })), ...cves.map((id) => ({ id, text: id }))];
  if (references.length === 0) return null;
  return (
    <ul class="chips" aria-label="References">
      {references.map(({ id, text }) => (
        <li key={id}>
          <a class="chip" href={address(id)} target="_blank" rel="noreferrer">
            {text}
          </a>
        </li>
      ))}
    </ul>
  );
}
