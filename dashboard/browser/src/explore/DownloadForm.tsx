import { Download } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { api, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import { isActive, useJob } from "../api/reads";
import type { Image, Job, JobInFull } from "../api/types";
import { useProject } from "../app/context";
import { fileUrl, toJob } from "../app/links";
import { JobProgress } from "../jobs/progress";
import { queue } from "../jobs/StartJob";
import { Select } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { bytes, decimal } from "../ui/format";
import { Loaded, Notice } from "../ui/status";

function Ready({ jobId, file: { name, size } }: { jobId: number; file: JobInFull["files"][number] }) {
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => link.current!.click(), []);
  return (
    <div class="form">
      <Notice tone="good">
        Your download has started: {name}, {bytes(size)}.
      </Notice>
      <div class="row end">
        <a ref={link} class="button" href={fileUrl(jobId, name)} download>
          <Download /> Download again
        </a>
      </div>
    </div>
  );
}

function Preparing({ jobId }: { jobId: number }) {
  return (
    <Loaded query={useJob(jobId)}>
      {(job) => {
        if (job.state === "delivered" && job.files[0]) return <Ready jobId={jobId} file={job.files[0]} />;
        if (!isActive(job))
          return (
            <Notice tone="danger">
              {job.error ?? "It was stopped."} <Link href={toJob(job)}>See the job</Link>
            </Notice>
          );
        return (
          <div class="form">
            <JobProgress job={job} />
            <p class="muted">
              You can close this. The file will wait on <Link href={toJob(job)}>the job's page</Link>.
            </p>
          </div>
        );
      }}
    </Loaded>
  );
}

export function DownloadForm({ job, image, leastScore }: { job: Job; image: Image; leastScore: number }) {
  const project = useProject();
  const formats = useAnswer(
    ["formats"],
    () => everything((query) => api.GET("/api/v1/formats", { params: { query } })),
    { isFixed: true },
  );
  const [exportId, setExportId] = useState<number>();
  const scopes = [
    { value: image.id, label: image.name },
    { value: "", label: `All ${job.images} images of this result` },
  ];

  async function submit({ text, has }: Entries) {
    const image_ids = job.images > 1 && !has("image_ids") ? undefined : [image.id];
    const wanted = { job_id: job.id, image_ids, format: text("format"), least_score: leastScore };
    setExportId((await queue({ kind: "export", project_id: project.id, ...wanted })).id);
  }

  if (exportId) return <Preparing jobId={exportId} />;
  return (
    <Loaded query={formats}>
      {(all) => {
        const offered = all.filter(({ only_roofs }) => !only_roofs || project.target === "roofs");
        return (
          <Form submit="Download" stays onSubmit={submit}>
            <p class="muted">
              All that scores at least {decimal(leastScore)}, as on the map.
              {job.kind === "detect" &&
                " Corrections are applied: what people accepted, drew or mended is in it, and what they deleted is not."}
            </p>
            <Select
              name="format"
              label="Format"
              options={offered.map(({ name, title }) => ({ value: name, label: title }))}
            />
            {job.images > 1 && <Select name="image_ids" label="Images" options={scopes} />}
          </Form>
        );
      }}
    </Loaded>
  );
}
