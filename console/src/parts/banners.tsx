import type { Live } from "../api/live";
import type { Status } from "../api/types";
import { coverageGaps } from "../coverage";
import { links } from "../route";
import { capitalised } from "../text/sentence";

/** Stands above every page, so that no view can look calm while warpwatch is not looking. */
export function Banners({ status: { value, failure }, linked }: { status: Live<Status>; linked: boolean }) {
  return (
    <div class="banners" role="alert">
      {failure && (
        <p class="notice bad">
          <span>
            <strong>
              {failure.status === undefined ? "The server is unreachable" : "The sensors' state is unknown"}, so
              this page may be out of date.
            </strong>{" "}
            {failure.message}
          </span>
        </p>
      )}
      {value &&
        coverageGaps(value).map(({ tone, headline, detail }) => (
          <p key={headline} class={`notice ${tone}`}>
            <span>
              <strong>{headline}</strong> {detail && capitalised(detail)}
            </span>
            {linked && <a href={links.sensors}>Sensor status</a>}
          </p>
        ))}
    </div>
  );
}
