import type { Model } from "../api/types";
import { POLICIES } from "../jobs/options";
import { area, brief, count, decimal, length } from "../ui/format";
import { Card } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { versionName } from "./measures";

const MEASURES: Record<string, (model: Model) => string> = {
  "Held-out F1": ({ held_out }) => decimal(held_out?.f1),
  "Held-out IoU": ({ held_out }) => decimal(held_out?.iou),
  "Average precision": ({ curve }) => decimal(curve?.average_precision),
  "Objects learned from": ({ objects }) => count(objects),
  "Ground learned from": ({ ground_m2 }) => area(ground_m2),
  Threshold: ({ threshold }) => decimal(threshold),
  Policy: ({ policy }) => POLICIES[policy],
  Resolution: ({ resolution_m }) => length(resolution_m),
  "Nominal cost of a megapixel": ({ cost_ms }) => `${brief(cost_ms)} ms`,
};

export function Comparison({ models }: { models: Model[] }) {
  const rows = Object.entries(MEASURES).map(([name, of]) => ({ name, of }));
  const columns: Column<(typeof rows)[number]>[] = [
    { title: "Measure", cell: ({ name }) => name },
    ...models.map((model) => ({
      title: versionName(model),
      kind: "number" as const,
      cell: ({ of }: (typeof rows)[number]) => of(model),
    })),
  ];
  return (
    <Card
      title="Side by side"
      about="Each was scored on its own held-out ground. For a strict contest, evaluate both on the same images."
      flush
    >
      <Table rows={rows} columns={columns} />
    </Card>
  );
}
