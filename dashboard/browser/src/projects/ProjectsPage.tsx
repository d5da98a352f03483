import { FolderOpen, Plus } from "lucide-preact";
import { Link, useLocation } from "wouter-preact";
import { api, body } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Project, Target } from "../api/types";
import { useIsOperator } from "../app/context";
import { toProject } from "../app/links";
import { Thumbnail } from "../imagery/Thumbnail";
import { Spinner } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { Choices, Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { plural } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Badge, Empty, Loaded } from "../ui/status";
import { TARGETS } from "./targets";

function NewProject() {
  const [, navigate] = useLocation();
  const targets = Object.entries(TARGETS).map(([value, { title, about }]) => ({ value, label: title, about }));

  async function create({ text }: Entries) {
    const project = { name: text("name"), target: text("target") as Target, description: text("description") };
    navigate(toProject((await body(api.POST("/api/v1/projects", { body: project }))).id));
  }

  return (
    <DialogButton button={{ kind: "primary", icon: Plus, text: "New project" }} title="New project">
      <Form submit="Create project" onSubmit={create}>
        <Field name="name" label="Name" required />
        <Choices name="target" label="What to map" options={targets} />
        <Field name="description" label="Description (optional)" />
      </Form>
    </DialogButton>
  );
}

function ProjectCard({ project }: { project: Project }) {
  const { title, icon } = TARGETS[project.target];
  return (
    <Link href={toProject(project.id)} className="card tile">
      <Thumbnail imageId={project.cover_image_id} icon={icon} />
      <div class="stack close">
        <h2 class="clip" title={project.name}>
          {project.name}
        </h2>
        <div class="tags">
          {project.running_jobs > 0 ? (
            <Badge tone="busy">
              <Spinner /> {project.running_jobs} running
            </Badge>
          ) : (
            <Badge tone="good">{title}</Badge>
          )}
        </div>
        <p class="muted small">
          {plural(project.images, "image")} · {plural(project.labels, "label")} · {plural(project.models, "model")}
        </p>
      </div>
    </Link>
  );
}

export function ProjectsPage() {
  const isOperator = useIsOperator();
  const query = { page: usePage(), per_page: 24 };
  const projects = useAnswer(["projects", query], () => body(api.GET("/api/v1/projects", { params: { query } })), {
    pollWhile: (page) => page.items.some((project) => project.running_jobs > 0),
    keepsLast: true,
  });
  return (
    <Page title="Projects" actions={isOperator && !!projects.data?.total && <NewProject />}>
      <Loaded query={projects}>
        {(page) =>
          page.total ? (
            <>
              <div class="gallery">
                {page.items.map((project) => (
                  <ProjectCard key={project.id} project={project} />
                ))}
              </div>
              <Pager of={page} />
            </>
          ) : (
            <Card>
              <Empty icon={FolderOpen} title="No projects yet" action={isOperator && <NewProject />}>
                {isOperator
                  ? "A project holds the imagery, labels, models and maps for one kind of thing."
                  : "Ask an operator to add you to a project."}
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
