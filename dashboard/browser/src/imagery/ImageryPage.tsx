import { Server } from "lucide-preact";
import { useRef } from "preact/hooks";
import { Link } from "wouter-preact";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import { isAdding } from "../api/reads";
import type { Image } from "../api/types";
import { useProject } from "../app/context";
import { toJob, toMap } from "../app/links";
import { DeleteButton } from "../ui/actions";
import { Spinner } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { Dropzone } from "../ui/Dropzone";
import { Entries } from "../ui/Form";
import { area, bytes, count, length, plural } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Badge, Loaded } from "../ui/status";
import { type Column, Table } from "../ui/Table";
import { BatchCard } from "./BatchCard";
import { addFiles, useBatches } from "./batches";
import { ReadingFields, readingOf } from "./ReadingFields";
import { SourcePicker } from "./SourcePicker";
import { Thumbnail } from "./Thumbnail";

function Name({ image: { id, project_id, name, facts, error } }: { image: Image }) {
  return (
    <div class="row tight spaced">
      <Thumbnail imageId={facts && id} />
      <div>
        {facts ? <Link href={toMap(project_id, { image: id })}>{name}</Link> : name}
        {facts && (
          <p class="muted small">
            {count(facts.columns)} × {count(facts.rows)} pixels · {plural(facts.bands, "band")} · {bytes(facts.size)}
          </p>
        )}
        {error && <p class="field-error">{error}</p>}
      </div>
    </div>
  );
}

function State({ image: { state, job_id, project_id } }: { image: Image }) {
  const badge = {
    ready: <Badge tone="good">Ready</Badge>,
    adding: (
      <Badge tone="busy">
        <Spinner /> Preparing
      </Badge>
    ),
    failed: <Badge tone="danger">Failed</Badge>,
  }[state];
  return job_id ? (
    <Link href={toJob({ id: job_id, project_id })} title="See the job">
      {badge}
    </Link>
  ) : (
    badge
  );
}

const COLUMNS: Column<Image>[] = [
  { title: "Image", kind: "name", cell: (image) => <Name image={image} /> },
  { title: "Coordinates", kind: "wide-only", cell: ({ facts }) => facts && (facts.crs ?? "Pixels") },
  { title: "Resolution", kind: "number", cell: ({ facts }) => facts && length(facts.resolution_m) },
  { title: "Area", kind: "number", cell: ({ facts }) => facts && area(facts.area_m2) },
  { title: "Labels", kind: "number", cell: ({ facts, labels }) => facts && count(labels) },
  { title: "State", cell: (image) => <State image={image} /> },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ id, name, labels, location }) => (
      <DeleteButton what={name} action={() => api.DELETE("/api/v1/images/{image_id}", at({ image_id: id }))}>
        Its {plural(labels, "label")} and all that was detected in it go too.{" "}
        {location ? "The original file stays where it is." : "The uploaded file is deleted."}
      </DeleteButton>
    ),
  },
];

export function ImageryPage() {
  const project_id = useProject().id;
  const params = { path: { project_id }, query: { page: usePage(), per_page: 25 } };
  const images = useAnswer(
    ["images", params],
    () => body(api.GET("/api/v1/projects/{project_id}/images", { params })),
    { pollWhile: (page) => page.items.some(isAdding), keepsLast: true },
  );
  const options = useRef<HTMLFormElement>(null);
  const add = (files: File[]) => addFiles(project_id, files, readingOf(new Entries(new FormData(options.current!))));
  const fromServer = (
    <DialogButton button={{ icon: Server, text: "Add from the server" }} title="Add from the server">
      <SourcePicker />
    </DialogButton>
  );
  return (
    <Page title="Imagery" actions={fromServer}>
      <Dropzone title="Drop images here" onFiles={add}>
        GeoTIFF, JPEG 2000, PNG or JPEG of any size, with their world files if they have any.
      </Dropzone>
      <form ref={options} class="form">
        <ReadingFields />
      </form>
      {useBatches(project_id).map((batch) => (
        <BatchCard key={batch.key} batch={batch} />
      ))}
      <Loaded query={images}>
        {(page) =>
          page.total > 0 && (
            <Card title={plural(page.total, "image")} flush>
              <Table rows={page.items} columns={COLUMNS} />
              <Pager of={page} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
