import { useLocation } from "wouter-preact";
import { api, at } from "../api/client";
import { useProject } from "../app/context";
import { DeleteButton } from "../ui/actions";
import { Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { plural } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { announce } from "../ui/Toasts";
import { Members } from "./Members";

export function SettingsPage() {
  const { id, name, description, images, labels, models } = useProject();
  const [, navigate] = useLocation();
  const project = at({ project_id: id });

  async function save({ text }: Entries) {
    await api.PATCH("/api/v1/projects/{project_id}", {
      ...project,
      body: { name: text("name"), description: text("description") },
    });
    announce("Saved.");
  }

  async function remove() {
    await api.DELETE("/api/v1/projects/{project_id}", project);
    navigate("/");
    announce(`Deleted ${name}.`);
  }

  const deletion = (
    <DeleteButton what={name} text="Delete project" action={remove}>
      This deletes {plural(images, "image")}, {plural(labels, "label")}, {plural(models, "model")} and every job and
      result, with their files. It cannot be undone. Originals in the server's folders and buckets stay.
    </DeleteButton>
  );
  return (
    <Page title="Settings" narrow>
      <Card title="Project">
        <Form submit="Save" onSubmit={save}>
          <Field name="name" label="Name" defaultValue={name} required />
          <Field name="description" label="Description" defaultValue={description} />
        </Form>
      </Card>
      <Members />
      <Card
        title="Delete this project"
        about="Its imagery, labels, models and results go with it."
        actions={deletion}
      />
    </Page>
  );
}
