import { unByKey } from "ol/Observable";
import { useEffect, useState } from "preact/hooks";
import type { Marks } from "../map/Marks";
import { LABEL_COLOURS } from "../map/styles";
import { Legend } from "./Legend";

/** For a map that shows a detection as people have corrected it. */
export function CorrectionsNote({ marks }: { marks: Marks }) {
  const [isAny, setAny] = useState(marks.isAny);
  useEffect(() => {
    setAny(marks.isAny);
    const listener = marks.on("change", () => setAny(marks.isAny));
    return () => unByKey(listener);
  }, [marks]);
  if (!isAny) return null;
  return (
    <div class="card corrections-note stack close">
      <Legend
        entries={[
          ["Accepted or drawn", LABEL_COLOURS.yes],
          ["Deleted", LABEL_COLOURS.erased, "hatched"],
        ]}
      />
      <p class="muted small">A download holds these corrections. The totals do not.</p>
    </div>
  );
}
