import { Map } from "lucide-preact";
import { Link, useLocation } from "wouter-preact";
import { api, at } from "../api/client";
import { isActive, useJob } from "../api/reads";
import type { JobInFull } from "../api/types";
import { toJobs, toMap, toModel } from "../app/links";
import { DeleteButton } from "../ui/actions";
import { LinkButton } from "../ui/Button";
import { Facts, When } from "../ui/facts";
import { count } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/status";
import { JobControls } from "./JobControls";
import { KINDS } from "./kinds";
import { Outcome } from "./Outcome";
import { JobState, TimeTaken } from "./progress";
import { Failures, Stages } from "./Stages";

function Onward({ job: { id, project_id, kind, state, model_id, model_number, image_ids } }: { job: JobInFull }) {
  if (!project_id) return null;
  if (kind === "train" && model_id)
    return (
      <LinkButton kind="primary" href={toModel(project_id, model_id)}>
        See version {model_number}
      </LinkButton>
    );
  if ((kind !== "detect" && kind !== "candidates") || !image_ids.length) return null;
  const href = toMap(project_id, { image: image_ids[0], result: id });
  return (
    <LinkButton kind={state === "delivered" ? "primary" : undefined} icon={Map} href={href}>
      See on the map
    </LinkButton>
  );
}

function Actions({ job }: { job: JobInFull }) {
  const [, navigate] = useLocation();
  async function remove() {
    await api.DELETE("/api/v1/jobs/{job_id}", at({ job_id: job.id }));
    navigate(toJobs(job.project_id));
  }
  return (
    <>
      {job.state !== "running" && (
        <DeleteButton what={`job ${job.id}`} text="Delete" action={remove}>
          {job.kind === "command"
            ? "Its record and its unfinished work go. Files that the command wrote stay."
            : "Its results and files go too. A model or images that it added stay."}
        </DeleteButton>
      )}
      <JobControls job={job} />
      <Onward job={job} />
    </>
  );
}

function Details({ job }: { job: JobInFull }) {
  const { project_id, model_id } = job;
  return (
    <Card title="Details">
      <Facts
        of={{
          Kind: KINDS[job.kind].title,
          Model: project_id && model_id && <Link href={toModel(project_id, model_id)}>Version {job.model_number}</Link>,
          Images: job.images > 0 && count(job.images),
          By: job.by,
          Started: <When at={job.created} />,
          [isActive(job) ? "Time so far" : "Time taken"]: <TimeTaken job={job} />,
        }}
      />
    </Card>
  );
}

export function JobPage({ id }: { id: number }) {
  return (
    <Loaded query={useJob(id)}>
      {(job) => (
        <Page
          title={job.title}
          about={
            <>
              Job {job.id} · <JobState job={job} />
            </>
          }
          actions={<Actions job={job} />}
        >
          {job.error && <Notice tone="danger">{job.error}</Notice>}
          {job.state === "interrupted" && (
            <Notice tone="warning">What ran this job has stopped. A retry goes on where it left off.</Notice>
          )}
          {job.failures.length > 0 && <Failures job={job} />}
          <Outcome job={job} />
          <div class="overview">
            <Stages job={job} />
            <Details job={job} />
          </div>
        </Page>
      )}
    </Loaded>
  );
}
