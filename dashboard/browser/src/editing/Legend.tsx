import { FOUND, LABEL_COLOURS } from "../map/styles";
import { WHITE } from "./styles";

export const MEANINGS = {
  found: "Detected",
  yes: "Labelled",
  no: "Nothing here",
  erased: "Deleted",
  rough: "Badly outlined",
  unsure: "Unsure",
  complete: "Complete area",
};

export type Entry = [name: string, colour: string, look?: "dashed" | "dotted" | "hatched"];

const ENTRIES: Entry[] = [
  [MEANINGS.found, FOUND],
  [MEANINGS.yes, LABEL_COLOURS.yes],
  ["Deleted or empty", LABEL_COLOURS.no, "hatched"],
  [MEANINGS.rough, LABEL_COLOURS.rough, "dashed"],
  [MEANINGS.complete, LABEL_COLOURS.complete, "dashed"],
  [MEANINGS.unsure, LABEL_COLOURS.unsure, "dotted"],
  ["Not saved yet", WHITE, "dashed"],
];

export const Legend = ({ entries = ENTRIES }: { entries?: Entry[] }) => (
  <ul class="map-legend small" aria-label="Legend">
    {entries.map(([name, colour, look = ""]) => (
      <li>
        <span class={`swatch ${look}`} style={{ color: colour }} />
        {name}
      </li>
    ))}
  </ul>
);
