import { RotateCw, ServerOff } from "lucide-preact";
import { Link } from "wouter-preact";
import { api, body, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Worker } from "../api/types";
import { toJob } from "../app/links";
import { Button } from "../ui/Button";
import { Figures } from "../ui/facts";
import { count, plural, words } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Badge, Empty, Loaded, Notice, Progress, type Tone } from "../ui/status";
import { type Column, Table } from "../ui/Table";

const QUEUES = {
  main: { title: "Main queue", about: "Trainings, large detections and studies." },
  quick: { title: "Quick queue", about: "Small jobs, which need not wait for large ones." },
};
const BROKERS = {
  embedded: "The workers run on this machine, with the dashboard.",
  redis: "The workers join through Redis.",
};
const TONES: Record<Worker["state"], Tone> = { idle: "plain", busy: "busy", draining: "warning", refusing: "danger" };

function Work({ worker: { is_busy, job_id, job_title } }: { worker: Worker }) {
  if (job_id) return <Link href={toJob({ id: job_id, project_id: null })}>{job_title}</Link>;
  return is_busy ? <span class="muted">A job of another project</span> : null;
}

const COLUMNS: Column<Worker>[] = [
  {
    title: "Worker",
    kind: "name",
    cell: ({ name, only_quick, refusing }) => (
      <>
        {name}
        {only_quick && <p class="muted small">Kept free for small jobs</p>}
        {refusing && <p class="field-error">{refusing}</p>}
      </>
    ),
  },
  { title: "State", cell: ({ state }) => <Badge tone={TONES[state]}>{words(state)}</Badge> },
  { title: "Version", kind: "wide-only", cell: ({ version }) => version },
  { title: "Job", cell: (worker) => <Work worker={worker} /> },
  {
    title: "Stage",
    kind: "progress",
    cell: ({ stage, share }) =>
      stage && (
        <div class="stack close small">
          {stage}
          {!!share && <Progress share={share} label={stage} />}
        </div>
      ),
  },
];

async function ask() {
  const workers = everything((query) => api.GET("/api/v1/workers", { params: { query } }));
  const [queues, all] = await Promise.all([body(api.GET("/api/v1/queues")), workers]);
  return { ...queues, workers: all };
}

export function WorkersPage() {
  const state = useAnswer(["workers"], ask, {
    pollWhile: ({ queues, workers, trouble }) => !!trouble || !workers.length || queues.some(({ jobs }) => jobs > 0),
  });
  const again = (
    <Button icon={RotateCw} onClick={() => state.refetch()}>
      Refresh
    </Button>
  );
  return (
    <Page title="Workers" about={state.data && BROKERS[state.data.broker]} actions={again}>
      <Loaded query={state}>
        {({ trouble, queues, workers }) => (
          <>
            {trouble && <Notice tone="danger">{trouble}</Notice>}
            <div class="columns">
              {queues.map(({ name, jobs, units, workers }) => (
                <Card key={name} {...QUEUES[name]}>
                  <Figures of={{ Jobs: count(jobs), "Units left": count(units), Workers: count(workers) }} />
                </Card>
              ))}
            </div>
            {workers.length ? (
              <Card title={plural(workers.length, "worker")} flush>
                <Table rows={workers} columns={COLUMNS} />
              </Card>
            ) : (
              <Card>
                <Empty icon={ServerOff} title="No workers">
                  Jobs wait until one joins. Start one with <code>overflight worker</code>.
                </Empty>
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
