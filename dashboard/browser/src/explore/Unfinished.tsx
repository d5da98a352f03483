import { Link } from "wouter-preact";
import { isActive } from "../api/reads";
import type { Job } from "../api/types";
import { useIsOperator } from "../app/context";
import { toJob } from "../app/links";
import { JobControls } from "../jobs/JobControls";
import { STATES } from "../jobs/kinds";
import { JobProgress } from "../jobs/progress";
import { Notice } from "../ui/status";

/** How a detection stands that has no result yet. */
export function Unfinished({ job }: { job: Job }) {
  const { title, tone } = STATES[job.state];
  return (
    <>
      {isActive(job) ? (
        <JobProgress job={job} />
      ) : (
        <Notice tone={tone}>{job.error ?? `${title} before it finished.`}</Notice>
      )}
      {useIsOperator() && (
        <div class="row apart">
          <JobControls job={job} />
          <Link href={toJob(job)}>See the job</Link>
        </div>
      )}
    </>
  );
}
