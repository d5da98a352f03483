import { Link } from "wouter-preact";
import { useJob, useJobs } from "../api/reads";
import type { Job, Model } from "../api/types";
import { toJob } from "../app/links";
import { JobState } from "../jobs/progress";
import { StartJob } from "../jobs/StartJob";
import { When } from "../ui/facts";
import { decimal } from "../ui/format";
import { Card } from "../ui/Page";
import { Badge } from "../ui/status";
import { scoreName, versionName } from "./measures";

function Line({ job }: { job: Job }) {
  const scores = useJob(job.id).data?.evaluation;
  return (
    <li>
      <Link href={toJob(job)} className="grow clip">
        {job.title}
      </Link>
      {!!scores?.trained_on.length && <Badge tone="warning">Seen in training</Badge>}
      {scores ? (
        <strong>
          {scoreName(scores.by_pixels)} {decimal(scores.by_pixels ? scores.iou : scores.f1)}
        </strong>
      ) : (
        <JobState job={job} />
      )}
      <span class="muted">
        <When at={job.created} />
      </span>
    </li>
  );
}

export function Evaluations({ model }: { model: Model }) {
  const jobs = useJobs({ model_id: model.id, kind: "evaluate", per_page: 5 }).data?.items ?? [];
  return (
    <Card
      title="Evaluations"
      about={`${versionName(model)} against the labels of whole images.`}
      actions={<StartJob job="evaluate" modelId={model.id} />}
      flush
    >
      <ul class="lines">
        {jobs.map((job) => (
          <Line key={job.id} job={job} />
        ))}
      </ul>
    </Card>
  );
}
