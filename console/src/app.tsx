import { useErrorBoundary } from "preact/hooks";
import { useLive, type Live } from "./api/live";
import { useSession } from "./api/session";
import type { Status } from "./api/types";
import { AlertPage } from "./pages/alert";
import { AlertsPage } from "./pages/alerts";
import { GpusPage } from "./pages/gpus";
import { SensorsPage } from "./pages/sensors";
import { SignInPage } from "./pages/sign-in";
import { Banners } from "./parts/banners";
import { Empty, PageHeading } from "./parts/page";
import { TopBar } from "./parts/top-bar";
import { links, useRoute, type Route } from "./route";

function Page({ route, status }: { route: Route; status: Live<Status> }) {
  // Without this, a page that throws would freeze on old data under a bar that still says "Live".
  const crash: unknown = useErrorBoundary((error) => console.error(error))[0];
  if (crash) {
    return (
      <Empty title="This page could not be shown">
        <p>The server sent something that this console does not understand. If it was upgraded, reload the page.</p>
      </Empty>
    );
  }
  switch (route.page) {
    case "alerts":
      return <AlertsPage query={route.query} status={status} />;
    case "alert":
      return <AlertPage id={route.id} />;
    case "gpus":
      return <GpusPage status={status.value} />;
    case "sensors":
      return <SensorsPage status={status} />;
    case "unknown":
      return (
        <>
          <PageHeading title="Page not found" />
          <Empty title="There is nothing at this address">
            <a href={links.alerts()}>Go to the alerts</a>
          </Empty>
        </>
      );
  }
}

function Console() {
  const route = useRoute();
  const status = useLive<Status>("status");
  return (
    <>
      <TopBar page={route.page} status={status} />
      <main class="frame">
        <Banners status={status} linked={route.page !== "sensors"} />
        <Page key={route.page === "alert" ? links.alert(route.id) : route.page} route={route} status={status} />
      </main>
    </>
  );
}

export function App() {
  const { key, refusal } = useSession();
  return key ? <Console /> : <SignInPage refusal={refusal} />;
}
