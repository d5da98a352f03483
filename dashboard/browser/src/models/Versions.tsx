import { Download, Pencil } from "lucide-preact";
import { api, at } from "../api/client";
import type { Model } from "../api/types";
import { ActionButton, DeleteButton } from "../ui/actions";
import { DownloadButton } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { When } from "../ui/facts";
import { Field } from "../ui/fields";
import { Form } from "../ui/Form";
import { count, decimal } from "../ui/format";
import { Card } from "../ui/Page";
import { Badge } from "../ui/status";
import { type Column, Table } from "../ui/Table";
import { changeModel } from "./changeModel";
import { heldOutScore, scoreName, versionName } from "./measures";

function Actions({ model }: { model: Model }) {
  const name = `version ${model.number}`;
  return (
    <>
      {model.is_current ? (
        <Badge tone="good">Current</Badge>
      ) : (
        <ActionButton
          action={() => changeModel(model, { is_chosen: true })}
          done={`${versionName(model)} is now current.`}
        >
          Make current
        </ActionButton>
      )}
      <DialogButton button={{ kind: "quiet", icon: Pencil, label: `Note on ${name}` }} title={`Note on ${name}`}>
        <Form submit="Save" onSubmit={({ text }) => changeModel(model, { note: text("note") })}>
          <Field name="note" label="Note" defaultValue={model.note} />
        </Form>
      </DialogButton>
      <DownloadButton
        kind="quiet"
        icon={Download}
        label={`Download ${name}`}
        href={`/api/v1/models/${model.id}/file`}
      />
      <DeleteButton what={name} action={() => api.DELETE("/api/v1/models/{model_id}", at({ model_id: model.id }))}>
        The model's file is deleted. What it detected stays.
      </DeleteButton>
    </>
  );
}

export function Versions({ models, onShow }: { models: Model[]; onShow: (model: Model) => void }) {
  const chosen = models.find((model) => model.is_chosen);
  const columns: Column<Model>[] = [
    {
      title: "Version",
      kind: "name",
      cell: (model) => (
        <>
          <button class="link" onClick={() => onShow(model)}>
            {versionName(model)}
          </button>
          <p class="muted small">
            <When at={model.created_at} />
            {model.note && ` · ${model.note}`}
          </p>
        </>
      ),
    },
    {
      title: "Score",
      kind: "number",
      cell: (model) => (
        <strong>
          {scoreName(model.by_pixels)} {decimal(heldOutScore(model))}
        </strong>
      ),
    },
    { title: "Precision", kind: "number", cell: ({ held_out }) => decimal(held_out?.precision) },
    { title: "Recall", kind: "number", cell: ({ held_out }) => decimal(held_out?.recall) },
    { title: "Objects learned", kind: "number", cell: ({ objects }) => count(objects) },
    { title: "Actions", kind: "actions", cell: (model) => <Actions model={model} /> },
  ];
  const about = `Scored at the trained threshold, on ground held out. ${chosen ? `${versionName(chosen)} stays current when you train again.` : "The newest is current."}`;
  const follow = chosen && (
    <ActionButton action={() => changeModel(chosen, { is_chosen: false })}>Always use the newest</ActionButton>
  );
  return (
    <Card title="Versions" about={about} actions={follow} flush>
      <Table rows={models} columns={columns} />
    </Card>
  );
}
