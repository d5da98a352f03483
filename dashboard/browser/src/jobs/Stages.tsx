import { Circle, CircleAlert, CircleCheck, CirclePause } from "lucide-preact";
import type { JobInFull, Stage } from "../api/types";
import { Spinner } from "../ui/Button";
import { count, percent, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { Progress } from "../ui/status";
import { STATES } from "./kinds";
import { pace } from "./progress";

function StageLine({ job, stage }: { job: JobInFull; stage: Stage }) {
  const { title, total, done, failed, partial } = stage;
  const isPresent = stage.name === job.stage?.name;
  const share = total ? (done + partial) / total : 0;
  const tally = total === 1 ? !done && percent(share) : total && `${count(done)} of ${count(total)}`;
  const notes = [tally, failed > 0 && `${count(failed)} failed`, ...(isPresent ? pace(job) : [])];

  function mark() {
    if (failed) return <CircleAlert class="mark danger" role="img" aria-label="Failed" />;
    if (done === total) return <CircleCheck class="mark good" role="img" aria-label="Done" />;
    if (!isPresent) return <Circle class="mark" role="img" aria-label="Waiting" />;
    return job.state === "running" ? <Spinner /> : <CirclePause class="mark" role="img" aria-label="Stopped" />;
  }

  return (
    <li>
      {mark()}
      <div class="grow stack close">
        <div class="row apart">
          <span class={total === null ? "muted" : undefined}>{title}</span>
          <span class="muted small">{notes.filter(Boolean).join(" · ")}</span>
        </div>
        {isPresent && <Progress share={share} label={title} tone={STATES[job.state].tone} />}
      </div>
    </li>
  );
}

export const Stages = ({ job }: { job: JobInFull }) => (
  <Card title="Stages" flush>
    <ol class="lines compact">
      {job.stages
        .filter((stage) => stage.total !== 0)
        .map((stage) => (
          <StageLine key={stage.name} job={job} stage={stage} />
        ))}
    </ol>
  </Card>
);

export const Failures = ({ job }: { job: JobInFull }) => (
  <Card title="What failed" flush>
    <ul class="lines">
      {job.failures.map(({ stage, unit, tries, cause, trace }) => (
        <li>
          <div class="grow stack close">
            <h3>{unit}</h3>
            <p class="muted small">
              {stage} · {plural(tries, "try", "tries")}
            </p>
            <p>{cause}</p>
            {trace && (
              <details>
                <summary>Traceback</summary>
                <pre tabIndex={0}>{trace}</pre>
              </details>
            )}
          </div>
        </li>
      ))}
    </ul>
  </Card>
);
