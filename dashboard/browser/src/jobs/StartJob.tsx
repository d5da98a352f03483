import { Link, useLocation } from "wouter-preact";
import { api, body } from "../api/client";
import { isLabelled, useReadyImages } from "../api/reads";
import type { NewJob } from "../api/types";
import { useProject } from "../app/context";
import { toJob, toMap, toProject } from "../app/links";
import { ImageChecks, NeedsImagery, NeedsLabels } from "../imagery/ImageChecks";
import type { Look } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { type Entries, Form } from "../ui/Form";
import { Loaded, Notice } from "../ui/status";
import { KINDS } from "./kinds";
import { AngleFields, ModelField, readAngles, readTraining, TrainingFields } from "./options";

const STARTS = {
  train: {
    button: "Train",
    title: "Train a model",
    about: "It learns from the labels on these images, and becomes a new version.",
  },
  "learning-curve": {
    button: "Measure",
    title: "Measure the learning curve",
    about: "It trains on growing shares of the labels, so it takes a few times as long as a training.",
  },
  detect: {
    button: "Detect",
    title: "Detect",
    about: "It maps these images whole. To map a part, draw an area on the map.",
  },
  candidates: {
    button: "Find candidates",
    title: "Find candidates",
    about: "It keeps all that the operators propose, before the judge chooses among them.",
  },
  evaluate: {
    button: "Evaluate",
    title: "Evaluate a model",
    about: "It scores the model against the labels. Only images that it did not learn from give a fair score.",
  },
};

interface Props {
  job: keyof typeof STARTS;
  /** Chosen at first, in place of all images and the current model. */
  imageId?: number;
  modelId?: number;
}

export const queue = (job: NewJob) => body(api.POST("/api/v1/jobs", { body: job }));

function JobForm({ job: kind, imageId, modelId }: Props) {
  const project = useProject();
  const images = useReadyImages(project.id);
  const [, navigate] = useLocation();
  const learns = kind === "train" || kind === "learning-curve";
  const maps = kind === "detect" || kind === "candidates";

  async function submit(entries: Entries) {
    const image_ids = entries.numbers("image_ids");
    if (!image_ids.length) throw new Error("Tick at least one image.");
    const shared = { project_id: project.id, image_ids, ...readAngles(entries) };
    const job = await queue(
      learns
        ? { kind, ...shared, ...readTraining(entries) }
        : { kind, ...shared, model_id: entries.number("model_id") },
    );
    navigate(maps && image_ids.length === 1 ? toMap(project.id, { image: image_ids[0], result: job.id }) : toJob(job));
  }

  return (
    <Loaded query={images}>
      {(ready) => {
        const usable = maps ? ready : ready.filter(isLabelled);
        if (!usable.length) return ready.length ? <NeedsLabels /> : <NeedsImagery />;
        if (!learns && !project.models && project.target !== "roofs") {
          return (
            <Notice>
              This needs a model. <Link href={toProject(project.id, "models")}>Train one</Link> first.
            </Notice>
          );
        }
        return (
          <Form submit="Start" onSubmit={submit}>
            <p class="muted">{STARTS[kind].about}</p>
            {!learns && <ModelField chosen={modelId} />}
            <ImageChecks images={usable} chosen={imageId ? [imageId] : undefined} />
            <div>
              {learns && (
                <details>
                  <summary>Training options</summary>
                  <div class="form">
                    <TrainingFields />
                  </div>
                </details>
              )}
              {project.target === "roofs" && <AngleFields />}
            </div>
          </Form>
        );
      }}
    </Loaded>
  );
}

/** A button that asks for a job's options, queues it and goes to where it can be watched. */
export function StartJob({ kind, ...form }: Props & Pick<Look, "kind">) {
  const { button, title } = STARTS[form.job];
  return (
    <DialogButton button={{ kind, icon: KINDS[form.job].icon, text: button }} title={title}>
      <JobForm {...form} />
    </DialogButton>
  );
}
