import { Check, Merge, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { KeyButton } from "../labeling/controls";
import { useKeys } from "../labeling/keys";
import { Check as Checkbox } from "../ui/fields";
import { count } from "../ui/format";
import { Banner } from "./Banner";
import { MEANINGS } from "./Legend";
import { Picker } from "./Picker";
import { isOutline, type Picked } from "./things";
import type { Edits } from "./useEdits";

const MOST_AT_ONCE = 500; // the server's limit

interface Props {
  hint: string;
  jobId?: number;
  selection: Picked[];
  edits: Edits;
  accepts: (picked: Picked) => boolean;
  onSelect: (selection: Picked[]) => void;
}

/** The tool that selects, and what can be done with the selection. */
export function Selection({ hint, edits, ...picker }: Props) {
  const { selection, onSelect } = picker;
  const [adds, setAdds] = useState(false);
  const isTooMany = selection.length > MOST_AT_ONCE;

  function judging(kind: "accept" | "erase" | "merge", chosen: Picked[], least = 1) {
    if (chosen.length < least || isTooMany) return undefined;
    return () => {
      edits.make({ kind, things: chosen.map(({ thing }) => thing) });
      onSelect([]);
    };
  }

  const outlines = selection.filter(isOutline);
  const accept = judging(
    "accept",
    outlines.filter(({ meaning }) => meaning !== "yes"),
  );
  const erase = judging("erase", selection);
  const merge = judging("merge", outlines, 2);
  useKeys({ Backspace: erase, Escape: () => onSelect([]) });

  const what = selection.length === 1 ? MEANINGS[selection[0]!.meaning] : `${count(selection.length)} selected`;
  return (
    <>
      <Picker {...picker} adds={adds && selection.length > 0} />
      <Banner
        hint={
          selection.length ? (
            <strong>
              {what}
              {isTooMany && `: at most ${MOST_AT_ONCE} at once`}
            </strong>
          ) : (
            hint
          )
        }
      >
        {selection.length > 0 && (
          <>
            {accept && (
              <KeyButton icon={Check} shortcut="A" onPress={accept}>
                Accept
              </KeyButton>
            )}
            {erase && (
              <KeyButton icon={Trash2} shortcut="X" also="Delete" onPress={erase}>
                {outlines.length ? "Delete" : "Remove this mark"}
              </KeyButton>
            )}
            {merge && (
              <KeyButton icon={Merge} shortcut="J" onPress={merge}>
                Merge
              </KeyButton>
            )}

            <Checkbox label="Select more" checked={adds} onChange={() => setAdds(!adds)} />
          </>
        )}
      </Banner>
    </>
  );
}
