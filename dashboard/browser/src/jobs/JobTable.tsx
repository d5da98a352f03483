import { Link } from "wouter-preact";
import { isActive } from "../api/reads";
import type { Job } from "../api/types";
import { toJob } from "../app/links";
import { When } from "../ui/facts";
import { type Column, Table } from "../ui/Table";
import { KINDS } from "./kinds";
import { JobProgress, JobState, TimeTaken } from "./progress";

function Name({ job, withProject }: { job: Job; withProject?: boolean }) {
  const { title, icon: Icon } = KINDS[job.kind];
  const about = [`#${job.id}`, title, withProject && job.project_name, job.by];
  return (
    <div class="row tight spaced">
      <Icon class="muted" />
      <div>
        <Link href={toJob(job)}>{job.title}</Link>
        <p class="muted small">{about.filter(Boolean).join(" · ")}</p>
        {job.state === "failed" && <p class="field-error clamp">{job.error}</p>}
      </div>
    </div>
  );
}

export function JobTable({ jobs, withProject }: { jobs: Job[]; withProject?: boolean }) {
  const columns: Column<Job>[] = [
    { title: "Job", kind: "name", cell: (job) => <Name job={job} withProject={withProject} /> },
    {
      title: "State",
      kind: "progress",
      cell: (job) => (isActive(job) ? <JobProgress job={job} /> : <JobState job={job} />),
    },
    { title: "Started", kind: "number", cell: ({ created }) => <When at={created} /> },
    { title: "Time", kind: "number", cell: (job) => <TimeTaken job={job} /> },
  ];
  return <Table rows={jobs} columns={columns} />;
}
