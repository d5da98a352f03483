import { Pause, Play, RefreshCw } from "lucide-preact";
import { useProject } from "../../app/context";
import { JobProgress } from "../../jobs/progress";
import { ActionButton } from "../../ui/actions";
import { Figures } from "../../ui/facts";
import { Field, Select } from "../../ui/fields";
import { type Entries, Form } from "../../ui/Form";
import { count } from "../../ui/format";
import { Card, Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/status";
import { announce } from "../../ui/Toasts";
import { changeLoop, retrain, useLoop } from "../loop";
import { LoopFields, loopSettings } from "../LoopFields";
import type { Loop } from "../shapes";
import { Agreement } from "./Agreement";
import { Disputes } from "./Disputes";
import { History } from "./History";
import { Labelers } from "./Labelers";

const STRATEGIES = [
  { value: "active", label: "What the judge learns most from" },
  { value: "random", label: "At random" },
];

function Settings({ loop }: { loop: Loop }) {
  const { id } = useProject();
  async function save(entries: Entries) {
    const strategy = entries.text("strategy") as Loop["strategy"];
    await changeLoop(id, { ...loopSettings(entries), strategy, steps: entries.number("steps") ?? null });
    announce("Saved.");
  }
  return (
    <Card title="The loop's settings">
      <Form submit="Save" onSubmit={save}>
        <LoopFields loop={loop} />
        <div class="fields">
          <Select name="strategy" label="Choice of questions" options={STRATEGIES} value={loop.strategy} />
          <Field
            name="steps"
            label="Training steps"
            hint="Of each retraining. Leave it blank for the usual number."
            type="number"
            min={1}
            defaultValue={loop.steps ?? ""}
          />
        </div>
      </Form>
    </Card>
  );
}

function Controls({ loop }: { loop: Loop }) {
  const { id } = useProject();
  const { is_on, candidates, is_retraining } = loop;
  return (
    <>
      {is_on && !is_retraining && (
        <ActionButton icon={RefreshCw} action={() => retrain(id)}>
          Retrain now
        </ActionButton>
      )}
      <ActionButton icon={is_on ? Pause : Play} action={() => changeLoop(id, { is_on: !is_on })}>
        {is_on ? "Pause labeling" : candidates ? "Resume labeling" : "Start labeling"}
      </ActionButton>
    </>
  );
}

export function TeamPage() {
  const { id } = useProject();
  return (
    <Loaded query={useLoop(id)}>
      {(loop) => (
        <Page title="Team" about="Who has labelled what, and how far they agree." actions={<Controls loop={loop} />}>
          {loop.error && <Notice tone="danger">Learning has stopped. {loop.error}</Notice>}
          <Card>
            <Figures
              of={{
                Labeling: loop.is_on ? (loop.is_retraining ? "Retraining" : "On") : "Off",
                Labels: count(loop.edits),
                Candidates: count(loop.candidates),
                Disputes: count(loop.disputes),
              }}
            />
            {loop.round && <JobProgress job={loop.round} />}
          </Card>
          <Disputes total={loop.disputes} />
          <Labelers edits={loop.edits} />
          <Agreement edits={loop.edits} />
          <History edits={loop.edits} />
          <Settings loop={loop} />
        </Page>
      )}
    </Loaded>
  );
}
