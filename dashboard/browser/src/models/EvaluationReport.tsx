import type { Evaluation } from "../api/types";
import { Figures } from "../ui/facts";
import { count, decimal, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { Notice } from "../ui/status";
import { type Column, Table } from "../ui/Table";
import { CurveCharts } from "./CurveCharts";

type Row = Evaluation["images"][string] & { name: string };

const COLUMNS: Column<Row>[] = [
  { title: "Image", kind: "name", cell: ({ name }) => name },
  { title: "F1", kind: "number", cell: ({ f1 }) => decimal(f1) },
  { title: "IoU", kind: "number", cell: ({ iou }) => decimal(iou) },
  { title: "Found", kind: "number", cell: ({ hits }) => count(hits) },
  { title: "Missed", kind: "number", cell: ({ misses }) => count(misses) },
  { title: "False alarms", kind: "number", cell: ({ false_alarms }) => count(false_alarms) },
];

export function EvaluationReport({ evaluation }: { evaluation: Evaluation }) {
  const { f1, iou, precision, recall, trained_on, left_out, curve, images } = evaluation;
  return (
    <>
      <Card title="Scores">
        {trained_on.length > 0 && (
          <Notice tone="warning">
            The model learned from {plural(trained_on.length, "image")} of these, so it will do worse on new ground:{" "}
            {trained_on.join(", ")}.
          </Notice>
        )}
        {left_out.length > 0 && <Notice>Left out: {left_out.join(", ")}.</Notice>}
        <Figures of={{ F1: decimal(f1), IoU: decimal(iou), Precision: decimal(precision), Recall: decimal(recall) }} />
        {curve && <CurveCharts curves={[{ label: "Evaluation", curve }]} />}
      </Card>
      <Card title="By image" flush>
        <Table rows={Object.entries(images).map(([name, scores]) => ({ name, ...scores }))} columns={COLUMNS} />
      </Card>
    </>
  );
}
