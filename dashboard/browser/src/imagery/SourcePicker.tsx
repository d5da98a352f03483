import { ArrowLeft, ChevronRight, FileImage, Folder } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, at, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import { useProject } from "../app/context";
import { Button } from "../ui/Button";
import { Check } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { bytes } from "../ui/format";
import { Empty, Loaded, Notice } from "../ui/status";
import { ReadingFields, readingOf } from "./ReadingFields";
import { ResolutionField } from "./ResolutionField";

/** Browses the folders and buckets that the server allows, and adds images from them. */
export function SourcePicker() {
  const project_id = useProject().id;
  const [trail, setTrail] = useState<string[]>([]);
  const location = trail.at(-1);
  const entries = useAnswer(["sources", location], () =>
    everything((query) => api.GET("/api/v1/sources", { params: { query: { ...query, location } } })),
  );

  async function add(typed: Entries) {
    const locations = typed.texts("locations");
    if (!locations.length) throw new Error("Tick the images or folders to add.");
    const body = { locations, ...readingOf(typed) };
    await api.POST("/api/v1/projects/{project_id}/images", { ...at({ project_id }), body });
  }

  if (!location && entries.data?.length === 0) {
    return (
      <Notice>
        This server allows no folders or buckets. To allow some, start it with <code>OVERFLIGHT_SOURCES</code> set to
        their paths, with commas between.
      </Notice>
    );
  }
  return (
    <Form submit="Add" onSubmit={add}>
      <div class="row tight">
        <Button icon={ArrowLeft} label="Back" disabled={!location} onClick={() => setTrail(trail.slice(0, -1))} />
        <span class="clip muted" title={location}>
          {location ?? "Allowed folders and buckets"}
        </span>
      </div>
      <div class="picker">
        <Loaded query={entries}>
          {(all) =>
            all.length ? (
              all.map(({ name, location, is_folder, size }) => (
                <div key={location} class="row tight">
                  <Check
                    name="locations"
                    value={location}
                    label={
                      <>
                        {is_folder ? <Folder /> : <FileImage />}
                        <span class="grow clip">{name}</span>
                        {size !== null && <span class="muted small">{bytes(size)}</span>}
                      </>
                    }
                  />
                  {is_folder && (
                    <Button
                      kind="quiet"
                      icon={ChevronRight}
                      label={`Open ${name}`}
                      onClick={() => setTrail([...trail, location])}
                    />
                  )}
                </div>
              ))
            ) : (
              <Empty icon={Folder} title="No images here" />
            )
          }
        </Loaded>
      </div>
      <ResolutionField />
      <ReadingFields />
    </Form>
  );
}
