import { Undo2 } from "lucide-preact";
import { api, at, body, everything } from "../../api/client";
import { useAnswer } from "../../api/queries";
import { useProject } from "../../app/context";
import { DialogButton } from "../../ui/Dialog";
import { When } from "../../ui/facts";
import { Form } from "../../ui/Form";
import { count, decimal, plural } from "../../ui/format";
import { Card } from "../../ui/Page";
import { Loaded } from "../../ui/status";
import { type Column, Table } from "../../ui/Table";
import { announce } from "../../ui/Toasts";
import type { Labeler } from "../shapes";

/** It is asked for again when the team's count of `edits` changes. */
export function useLabelers(edits: number) {
  const { id: project_id } = useProject();
  const ask = () =>
    everything((query) =>
      api.GET("/api/v1/projects/{project_id}/labelers", { params: { path: { project_id }, query } }),
    );
  return useAnswer(["labelers", project_id, edits], ask, { keepsLast: true });
}

function TakeBack({ labeler: { id: user_id, name, answers, changes } }: { labeler: Labeler }) {
  const { id: project_id } = useProject();
  async function takeBack() {
    const path = "/api/v1/projects/{project_id}/labelers/{user_id}/take-back";
    const { edits } = await body(api.POST(path, at({ project_id, user_id })));
    announce(`Took back ${plural(edits, "edit")}.`);
  }
  return (
    <DialogButton
      button={{ kind: "quiet", icon: Undo2, text: "Take back", disabled: answers + changes === 0 }}
      title={`Take back all the work of ${name}?`}
    >
      <Form submit="Take back" danger onSubmit={takeBack}>
        <p>
          {plural(answers, "answer")} and {plural(changes, "change")} on the map stop counting, and a new network is
          trained without them. They stay in the history, but cannot be put back.
        </p>
      </Form>
    </DialogButton>
  );
}

const COLUMNS: Column<Labeler>[] = [
  { title: "Name", kind: "name", cell: ({ name }) => name },
  { title: "Answers", kind: "number", cell: ({ answers }) => count(answers) },
  { title: "On the map", kind: "number", cell: ({ changes }) => count(changes) },
  { title: "Undone", kind: "number", cell: ({ undone }) => count(undone) },
  { title: "Seconds an answer", kind: "number", cell: ({ seconds_each }) => decimal(seconds_each, 1) },
  { title: "Last active", kind: "wide-only", cell: ({ last_at }) => <When at={last_at} /> },
  { title: "Actions", kind: "actions", cell: (labeler) => <TakeBack labeler={labeler} /> },
];

export const Labelers = ({ edits }: { edits: number }) => (
  <Card title="Labelers" about="The pace is the median of each one's latest answers." flush>
    <Loaded query={useLabelers(edits)}>
      {(rows) =>
        rows.length ? (
          <Table rows={rows} columns={COLUMNS} />
        ) : (
          <p class="card-body muted">Nobody has labelled yet. Add people to this project in its settings.</p>
        )
      }
    </Loaded>
  </Card>
);
