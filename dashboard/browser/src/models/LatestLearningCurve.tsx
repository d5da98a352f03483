import { Link } from "wouter-preact";
import { isActive, useJob, useJobs } from "../api/reads";
import { useProject } from "../app/context";
import { toJob } from "../app/links";
import { JobProgress } from "../jobs/progress";
import { StartJob } from "../jobs/StartJob";
import { When } from "../ui/facts";
import { Card } from "../ui/Page";
import { Loaded, Notice } from "../ui/status";
import { LearningCurveChart } from "./LearningCurveChart";

function Measured({ jobId }: { jobId: number }) {
  return (
    <Loaded query={useJob(jobId)}>
      {(job) => {
        if (job.learning_curve) return <LearningCurveChart curve={job.learning_curve} />;
        if (isActive(job)) return <JobProgress job={job} />;
        return (
          <Notice tone="warning">
            {job.error ?? "The last try was stopped."} <Link href={toJob(job)}>See the job</Link>
          </Notice>
        );
      }}
    </Loaded>
  );
}

export function LatestLearningCurve() {
  const latest = useJobs({ project_id: useProject().id, kind: "learning-curve", per_page: 1 }).data?.items[0];
  const about = latest ? (
    <>
      Started <When at={latest.created} />, with the labels of that time.
    </>
  ) : (
    "A learning curve tells, by training on growing shares of them."
  );
  return (
    <Card title="Would more labels help?" about={about} actions={<StartJob job="learning-curve" />}>
      {latest && <Measured jobId={latest.id} />}
    </Card>
  );
}
