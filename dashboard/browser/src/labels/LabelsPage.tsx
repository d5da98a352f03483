import { Download, Shapes, Upload } from "lucide-preact";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import { isLabelled, useReadyImages } from "../api/reads";
import type { LabelImport } from "../api/types";
import { useProject } from "../app/context";
import { toMap } from "../app/links";
import { DeleteButton } from "../ui/actions";
import { LinkButton } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { Figures, When } from "../ui/facts";
import { area, count, plural, words } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Empty, Loaded } from "../ui/status";
import { type Column, Table } from "../ui/Table";
import { ExportLabels } from "./ExportLabels";
import { ImportLabels } from "./ImportLabels";

const COLUMNS: Column<LabelImport>[] = [
  {
    title: "File",
    kind: "name",
    cell: ({ name, repeats }) => (
      <>
        {name}
        {repeats > 0 && <p class="muted small">{count(repeats)} left out, since the project had them already</p>}
      </>
    ),
  },
  { title: "Form", cell: ({ form }) => words(form) },
  { title: "Labels", kind: "number", cell: ({ things }) => count(things) },
  { title: "Images", kind: "number", cell: ({ images }) => count(images) },
  { title: "By", kind: "wide-only", cell: ({ by }) => by ?? "Command line" },
  { title: "When", cell: ({ created_at }) => <When at={created_at} /> },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ id, name, things }) => (
      <DeleteButton what={name} action={() => api.DELETE("/api/v1/imports/{import_id}", at({ import_id: id }))}>
        The {plural(things, "label")} of this import will be deleted. Models that learned from them stay.
      </DeleteButton>
    ),
  },
];

function Totals() {
  const { id, labels, images } = useProject();
  const labelled = useReadyImages(id).data?.filter(isLabelled);
  if (!labelled) return null;
  const ground = labelled.reduce((sum, image) => sum + image.labelled_m2, 0);
  return (
    <Card>
      <div class="row">
        <div class="grow">
          <Figures
            of={{
              Labels: count(labels),
              "Labelled ground": area(ground),
              "Labelled images": `${labelled.length} of ${images}`,
            }}
          />
        </div>
        <LinkButton href={toMap(id, { image: labelled[0]?.id, labels: 1 })}>See on the map</LinkButton>
      </div>
    </Card>
  );
}

export function LabelsPage() {
  const project_id = useProject().id;
  const params = { path: { project_id }, query: { page: usePage() } };
  const imports = useAnswer(
    ["imports", params],
    () => body(api.GET("/api/v1/projects/{project_id}/imports", { params })),
    { keepsLast: true },
  );
  const actions = (
    <>
      {!!imports.data?.total && (
        <DialogButton button={{ icon: Download, text: "Export" }} title="Export labels">
          <ExportLabels />
        </DialogButton>
      )}
      <DialogButton button={{ kind: "primary", icon: Upload, text: "Import labels" }} title="Import labels">
        <ImportLabels />
      </DialogButton>
    </>
  );
  return (
    <Page title="Labels" actions={actions}>
      <Loaded query={imports}>
        {(page) =>
          page.total ? (
            <>
              <Totals />
              <Card title="Imports" flush>
                <Table rows={page.items} columns={COLUMNS} />
                <Pager of={page} />
              </Card>
            </>
          ) : (
            <Card>
              <Empty icon={Shapes} title="No labels yet">
                Labels are the examples that a model learns from. Import outlines, boxes, points or masks from your GIS.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
