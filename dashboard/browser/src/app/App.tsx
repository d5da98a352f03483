import { useEffect, useErrorBoundary } from "preact/hooks";
import { Route, Switch, useLocation } from "wouter-preact";
import { api, body } from "../api/client";
import { useAnswer } from "../api/queries";
import { JobPage } from "../jobs/JobPage";
import { JobsPage } from "../jobs/JobsPage";
import { WorkersPage } from "../jobs/WorkersPage";
import { openOutbox } from "../labeling/outbox";
import { AccountPage } from "../people/AccountPage";
import { PeoplePage } from "../people/PeoplePage";
import { ProjectFrame } from "../projects/ProjectFrame";
import { ProjectsPage } from "../projects/ProjectsPage";
import { Failed, Loaded } from "../ui/status";
import { Toasts } from "../ui/Toasts";
import { CurrentUser, useIsOperator } from "./context";
import { NotFound } from "./NotFound";
import { TopBar } from "./TopBar";

function Pages() {
  const isOperator = useIsOperator();
  const [path] = useLocation();
  const [error, forget] = useErrorBoundary((cause) => console.error(cause));
  useEffect(() => {
    scrollTo(0, 0);
    forget();
  }, [path]);
  // After an upgrade of the server, the chunks that this page knows are gone.
  if (error) return <Failed error={error} retry={() => location.reload()} />;
  return (
    <Switch>
      <Route path="/" component={ProjectsPage} />
      <Route path="/projects" component={ProjectsPage} />
      <Route path="/projects/:id/*?">{({ id }) => <ProjectFrame key={id} id={Number(id)} />}</Route>
      <Route path="/account" component={AccountPage} />
      {isOperator && (
        <>
          <Route path="/jobs">{() => <JobsPage />}</Route>
          <Route path="/jobs/:id">{({ id }) => <JobPage id={Number(id)} />}</Route>
          <Route path="/workers" component={WorkersPage} />
          <Route path="/people" component={PeoplePage} />
        </>
      )}
      <Route component={NotFound} />
    </Switch>
  );
}

export function App() {
  const me = useAnswer(["me"], () => body(api.GET("/api/v1/me")));
  if (me.data) openOutbox(me.data);
  return (
    <Loaded query={me}>
      {(user) => (
        <CurrentUser.Provider value={user}>
          <TopBar />
          <main id="main" tabIndex={-1}>
            <Pages />
          </main>
          <Toasts />
        </CurrentUser.Provider>
      )}
    </Loaded>
  );
}
