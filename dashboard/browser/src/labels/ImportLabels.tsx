import { useContext, useState } from "preact/hooks";
import { api, at, body } from "../api/client";
import { useReadyImages } from "../api/reads";
import { useProject } from "../app/context";
import { ImageChecks, NeedsImagery } from "../imagery/ImageChecks";
import { Button } from "../ui/Button";
import { CloseDialog } from "../ui/Dialog";
import { Check, Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { plural } from "../ui/format";
import { Loaded, Notice } from "../ui/status";
import { announce } from "../ui/Toasts";
import { useUploads } from "../ui/useUploads";

function Remarks({ summary, remarks }: { summary: string; remarks: string[] }) {
  return (
    <div class="form">
      <Notice tone="good">{summary}</Notice>
      {remarks.map((remark) => (
        <Notice key={remark} tone="warning">
          {remark}
        </Notice>
      ))}
      <div class="row end">
        <Button kind="primary" onClick={useContext(CloseDialog)}>
          Done
        </Button>
      </div>
    </div>
  );
}

export function ImportLabels() {
  const close = useContext(CloseDialog);
  const [remarked, setRemarked] = useState<{ summary: string; remarks: string[] }>();
  const project_id = useProject().id;
  const images = useReadyImages(project_id);
  const { sending, progress } = useUploads(project_id);

  async function submit({ files, numbers, has, text }: Entries) {
    const reading = {
      classes: has("classes") ? [text("classes")] : [],
      layers: has("layers") ? [text("layers")] : [],
      crs: text("crs") || null,
      area_layer: text("area_layer") || null,
    };
    const labels = files("upload_ids");
    const made = await sending([...labels, ...files("area")], (ids) => {
      const [upload_ids, area_upload_id] = [ids.slice(0, labels.length), ids[labels.length]];
      const wanted = {
        upload_ids,
        area_upload_id,
        image_ids: numbers("image_ids"),
        replace: has("replace"),
        ...reading,
      };
      return body(api.POST("/api/v1/projects/{project_id}/imports", { ...at({ project_id }), body: wanted }));
    });
    const summary = `Imported ${plural(made.things, "label")} on ${plural(made.images, "image")}.`;
    if (made.remarks.length) return setRemarked({ summary, remarks: made.remarks });
    announce(summary);
    close?.();
  }

  if (remarked) return <Remarks {...remarked} />;
  return (
    <Loaded query={images}>
      {(ready) =>
        ready.length ? (
          <Form submit="Import" stays onSubmit={submit}>
            <Field
              name="upload_ids"
              label="Label files"
              type="file"
              multiple
              required
              hint="GeoPackage, GeoJSON, Shapefile, FlatGeobuf, KML, GeoParquet, CSV, COCO, VOC, YOLO or masks, or a zip of them."
            />
            <Field
              name="area"
              label="Labelled area (optional)"
              type="file"
              hint="Polygons around the ground on which everything is labelled. Without them, whole images count as labelled."
            />
            <details>
              <summary>More options</summary>
              <div class="form">
                <Field
                  name="classes"
                  label="Class"
                  hint="Which to import, where there are several: names, ids, mask values or #rrggbb with commas, COLUMN=VALUE, or all."
                />
                <Field name="layers" label="Layer" hint="Which to read, where a file has several, or all." />
                <Field
                  name="crs"
                  label="Labels' CRS"
                  hint="Such as EPSG:4326, or pixels, where the files give none or a wrong one."
                />
                <Field name="area_layer" label="Area's layer" hint="Where the area's file has several." />
                <ImageChecks images={ready} />
                <Check name="replace" label="Replace the earlier imports on the images that it reaches" />
              </div>
            </details>
            {progress}
          </Form>
        ) : (
          <NeedsImagery />
        )
      }
    </Loaded>
  );
}
