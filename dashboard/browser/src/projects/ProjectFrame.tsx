import type { FunctionComponent } from "preact";
import { lazy, Suspense } from "preact/compat";
import { useEffect, useRef } from "preact/hooks";
import { Route, Switch } from "wouter-preact";
import { api, at, body } from "../api/client";
import { refresh, useAnswer } from "../api/queries";
import type { Project } from "../api/types";
import { CurrentProject, useIsOperator, useProject } from "../app/context";
import { toProject } from "../app/links";
import { NavLink } from "../app/NavLink";
import { NotFound } from "../app/NotFound";
import { ImageryPage } from "../imagery/ImageryPage";
import { JobPage } from "../jobs/JobPage";
import { JobsPage } from "../jobs/JobsPage";
import { LabelPage } from "../labeling/LabelPage";
import { TeamPage } from "../labeling/team/TeamPage";
import { LabelsPage } from "../labels/LabelsPage";
import { ModelsPage } from "../models/ModelsPage";
import { StudiesPage } from "../studies/StudiesPage";
import { TitleScope } from "../ui/Page";
import { Badge, Loaded, Loading } from "../ui/status";
import { OverviewPage } from "./OverviewPage";
import { SettingsPage } from "./SettingsPage";
import { TARGETS } from "./targets";

const EditPage = lazy(() => import("../editing/EditPage"));
const MapPage = lazy(() => import("../explore/MapPage"));

const TABS: { path: string; title: string; page: FunctionComponent; forAll?: boolean }[] = [
  { path: "", title: "Overview", page: OverviewPage, forAll: true },
  { path: "imagery", title: "Imagery", page: ImageryPage },
  { path: "label", title: "Labeling", page: LabelPage, forAll: true },
  { path: "team", title: "Team", page: TeamPage },
  { path: "labels", title: "Labels", page: LabelsPage },
  {
    path: "map",
    title: "Map",
    page: () => (
      <Suspense fallback={<Loading />}>
        <MapPage />
      </Suspense>
    ),
    forAll: true,
  },
  {
    path: "edit",
    title: "Edit",
    page: () => (
      <Suspense fallback={<Loading />}>
        <EditPage />
      </Suspense>
    ),
    forAll: true,
  },
  { path: "models", title: "Models", page: ModelsPage },
  { path: "jobs", title: "Jobs", page: () => <JobsPage project={useProject()} /> },
  { path: "studies", title: "Studies", page: StudiesPage },
  { path: "settings", title: "Settings", page: SettingsPage },
];

/** When a job starts or ends, any page of its project may be out of date. */
function useRefreshAfterJobs({ running_jobs, models, results, cover_image_id }: Project) {
  const state = [running_jobs, models, results, cover_image_id].join();
  const seen = useRef(state);
  useEffect(() => {
    if (seen.current !== state) void refresh();
    seen.current = state;
  }, [state]);
}

function Tabs() {
  const project = useProject();
  const isOperator = useIsOperator();
  const tabs = TABS.filter((tab) => isOperator || tab.forAll).map((tab) => ({
    ...tab,
    href: toProject(project.id, tab.path),
  }));
  useRefreshAfterJobs(project);
  return (
    <TitleScope.Provider value={project.name}>
      <div class="project-bar">
        <div class="row">
          <strong class="clip" title={project.name}>
            {project.name}
          </strong>
          <Badge>{TARGETS[project.target].title}</Badge>
        </div>
        <nav class="tabs" aria-label="Project">
          {tabs.map(({ href, path, title }) => (
            <NavLink href={href} isCurrent={path ? undefined : (here) => here === href}>
              {title}
              {path === "jobs" && project.running_jobs > 0 && <Badge tone="busy">{project.running_jobs}</Badge>}
            </NavLink>
          ))}
        </nav>
      </div>
      <Switch>
        <>
          {tabs.map(({ href, page }) => (
            <Route path={href} component={page} />
          ))}
        </>
        {isOperator && <Route path="/projects/:project/jobs/:id">{({ id }) => <JobPage id={Number(id)} />}</Route>}
        <Route component={NotFound} />
      </Switch>
    </TitleScope.Provider>
  );
}

export function ProjectFrame({ id }: { id: number }) {
  const project = useAnswer(
    ["project", id],
    () => body(api.GET("/api/v1/projects/{project_id}", at({ project_id: id }))),
    { pollWhile: ({ running_jobs }) => running_jobs > 0 },
  );
  return (
    <Loaded query={project}>
      {(loaded) => (
        <CurrentProject.Provider value={loaded}>
          <Tabs />
        </CurrentProject.Provider>
      )}
    </Loaded>
  );
}
