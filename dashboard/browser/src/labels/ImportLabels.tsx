import { api, at, body } from "../api/client";
import { useReadyImages } from "../api/reads";
import { useProject } from "../app/context";
import { ImageChecks, NeedsImagery } from "../imagery/ImageChecks";
import { Check, Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { plural } from "../ui/format";
import { Loaded } from "../ui/status";
import { announce } from "../ui/Toasts";
import { useUploads } from "../ui/useUploads";

export function ImportLabels() {
  const project_id = useProject().id;
  const images = useReadyImages(project_id);
  const { sending, progress } = useUploads(project_id);

  async function submit({ files, numbers, has }: Entries) {
    const labels = files("upload_ids");
    const made = await sending([...labels, ...files("area")], (ids) => {
      const [upload_ids, area_upload_id] = [ids.slice(0, labels.length), ids[labels.length]];
      const wanted = { upload_ids, area_upload_id, image_ids: numbers("image_ids"), replace: has("replace") };
      return body(api.POST("/api/v1/projects/{project_id}/imports", { ...at({ project_id }), body: wanted }));
    });
    announce(`Imported ${plural(made.things, "label")} on ${plural(made.images, "image")}.`);
  }

  return (
    <Loaded query={images}>
      {(ready) =>
        ready.length ? (
          <Form submit="Import" onSubmit={submit}>
            <Field
              name="upload_ids"
              label="Label files"
              type="file"
              multiple
              required
              hint="GeoPackage, GeoJSON, Shapefile, KML or masks, or a zip of them."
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
