import { useEffect, useState } from "preact/hooks";
import { isActive } from "../api/reads";
import type { Job } from "../api/types";
import { Spinner } from "../ui/Button";
import { brief, duration, percent } from "../ui/format";
import { Badge, Progress } from "../ui/status";
import { STATES } from "./kinds";

export function JobState({ job }: { job: Job }) {
  const { title, tone } = STATES[job.state];
  return (
    <Badge tone={tone}>
      {isActive(job) && <Spinner />}
      {title}
    </Badge>
  );
}

export function TimeTaken({ job }: { job: Job }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = isActive(job) ? setInterval(() => setNow(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [job.state]);
  const end = isActive(job) ? now : job.ended && Date.parse(job.ended);
  return <>{duration(end ? (end - Date.parse(job.created)) / 1000 : null)}</>;
}

/** The rate and the time left in the present stage, once they are known. */
export function pace({ stage, units_per_s: rate, left_s }: Job) {
  if (!rate || left_s === null) return [];
  const speed =
    stage?.total === 1
      ? `${brief(rate * 100)}% a second`
      : rate >= 1
        ? `${brief(rate)} a second`
        : `${duration(1 / rate)} each`;
  return [speed, `${duration(left_s)} left`];
}

/** The present stage, and how far it has come. Stages differ too much in length for one percentage of the job. */
export function doing({ stage, share }: Job) {
  if (!stage) return "Finishing";
  if (!share && !stage.running) return "Waiting for a worker";
  return stage.total ? `${stage.title}, ${percent((stage.done + stage.partial) / stage.total)}` : stage.title;
}

export const JobProgress = ({ job }: { job: Job }) => (
  <div class="stack close">
    <span class="small clip">{doing(job)}</span>
    <Progress share={job.share} label={`Progress of ${job.title}`} />
    <span class="muted small clip">{pace(job).join(" · ") || "\u00a0"}</span>
  </div>
);
