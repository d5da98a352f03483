import type { ComponentChildren } from "preact";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `wide-only` columns are left out on a tablet. */
  kind?: "name" | "number" | "actions" | "progress" | "wide-only";
}

interface Props<T> {
  rows: T[];
  columns: Column<T>[];
}

/** A row is known by its `id`, or else by its place. */
export function Table<T extends object>({ rows, columns }: Props<T>) {
  return (
    <div class="table-frame">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" class={kind}>
                <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={"id" in row ? row.id : place}>
              {columns.map(({ cell, kind }) => (
                <td class={kind}>{kind === "actions" ? <div class="row">{cell(row)}</div> : cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
