import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { isLabelled, useReadyImages } from "../api/reads";
import type { Study } from "../api/types";
import { useProject } from "../app/context";
import { toJob } from "../app/links";
import { ImageChecks } from "../imagery/ImageChecks";
import { DepthField, OperatorsField, SeedField, StepsField } from "../jobs/options";
import { queue } from "../jobs/StartJob";
import { Field, Select } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { Loading, Notice } from "../ui/status";

const SOURCES = [
  { value: "scenes", label: "Rendered scenes" },
  { value: "labels", label: "This project's labels" },
];

export function StudyForm({ study }: { study: Study }) {
  const project = useProject();
  const [, navigate] = useLocation();
  const images = useReadyImages(project.id);
  const [source, setSource] = useState(study.needs_set ? "labels" : "scenes");
  const labelled = images.data?.filter(isLabelled) ?? [];
  const takes = (option: string) => study.options.includes(option);
  const suitsProject = takes("set") && (study.target ?? project.target) === project.target && labelled.length > 1;

  async function submit({ number, numbers, text }: Entries) {
    const job = await queue({
      kind: "study",
      project_id: project.id,
      name: study.name,
      test_image_ids: source === "labels" ? numbers("test_image_ids") : undefined,
      operators: text("operators") || undefined,
      ...Object.fromEntries(["seed", "forests", "towns", "depth", "steps"].map((name) => [name, number(name)])),
    });
    navigate(toJob(job));
  }

  if (images.isPending) return <Loading />;
  if (study.needs_set && !suitsProject)
    return <Notice>This study needs two labelled images or more: some to learn from, and some to test on.</Notice>;
  return (
    <Form submit="Start" onSubmit={submit}>
      <p class="muted">
        {study.question} {!suitsProject && "It runs on rendered scenes."}
      </p>
      {suitsProject && !study.needs_set && (
        <Select name="source" label="Run it on" options={SOURCES} value={source} onChange={setSource} />
      )}
      {source === "labels" && (
        <ImageChecks
          name="test_image_ids"
          label="Images to test on"
          hint="It learns from the others."
          images={labelled}
          chosen={[labelled.at(-1)!.id]}
        />
      )}
      {takes("operators") && <OperatorsField />}
      <div class="fields">
        {takes("forests") && <Field name="forests" label="Forests" type="number" min={1} placeholder="Default" />}
        {takes("towns") && source === "scenes" && (
          <Field name="towns" label="Towns" type="number" min={1} placeholder="Default" />
        )}
        {takes("depth") && <DepthField />}
        {takes("steps") && <StepsField />}
        <SeedField />
      </div>
    </Form>
  );
}
