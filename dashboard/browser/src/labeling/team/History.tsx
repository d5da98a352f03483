import { api, body } from "../../api/client";
import { useAnswer } from "../../api/queries";
import { useProject } from "../../app/context";
import { useAddress } from "../../ui/address";
import { When } from "../../ui/facts";
import { Select } from "../../ui/fields";
import { words } from "../../ui/format";
import { Card } from "../../ui/Page";
import { Pager, usePage } from "../../ui/Pager";
import { Loaded } from "../../ui/status";
import { type Column, Table } from "../../ui/Table";
import { Said } from "../controls";
import type { Meaning, PastEdit } from "../shapes";
import { useLabelers } from "./Labelers";

const DEEDS: Record<string, string> = {
  answer: "Answered",
  ruling: "Ruled on a dispute",
  draw: "Drew an outline",
  accept: "Accepted",
  erase: "Erased",
  merge: "Merged",
  split: "Split",
  paint: "Painted",
  complete: "Marked an area as complete",
  part: "Labelled a part of a roof",
};

const COLUMNS: Column<PastEdit>[] = [
  { title: "When", cell: ({ created_at }) => <When at={created_at} /> },
  { title: "Who", kind: "name", cell: ({ by }) => by },
  { title: "What", cell: ({ kind }) => DEEDS[kind] ?? words(kind) },
  { title: "Label", cell: ({ meaning }) => meaning && <Said meaning={meaning as Meaning} /> },
  {
    title: "Undone",
    cell: ({ undone_at, undone_by }) =>
      undone_at && (
        <span class="muted">
          <When at={undone_at} />, by {undone_by}
        </span>
      ),
  },
];

export function History({ edits }: { edits: number }) {
  const { id: project_id } = useProject();
  const address = useAddress();
  const query = { page: usePage(), per_page: 10, user_id: address.number("by") };
  const ask = () => body(api.GET("/api/v1/projects/{project_id}/edits", { params: { path: { project_id }, query } }));
  const history = useAnswer(["edits", project_id, query, edits], ask, { keepsLast: true });
  const people = (useLabelers(edits).data ?? []).map(({ id, name }) => ({ value: id, label: name }));
  if (!people.length) return null;
  const filter = (
    <div class="filters">
      <Select
        name="by"
        label="By"
        options={[{ value: "", label: "Everybody" }, ...people]}
        value={query.user_id ?? ""}
        onChange={(by) => address.change({ by, page: undefined })}
      />
    </div>
  );
  return (
    <Card title="History" about="Every change to the labels, newest first." actions={filter} flush>
      <Loaded query={history}>
        {(page) => (
          <>
            <Table rows={page.items} columns={COLUMNS} />
            <Pager of={page} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
