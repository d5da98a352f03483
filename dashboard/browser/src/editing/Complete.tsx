import { SquareCheckBig } from "lucide-preact";
import { useState } from "preact/hooks";
import { useProject } from "../app/context";
import { type Corners, DrawArea } from "../map/DrawArea";
import { TARGETS } from "../projects/targets";
import { Check } from "../ui/fields";
import { KeyButton } from "./Banner";
import type { Edits } from "./useEdits";
import { useKeys } from "./useKeys";

interface Props {
  /** The detection that is on the map. */
  shown?: { job_id: number; least_score: number };
  edits: Edits;
  onDone: () => void;
}

function Confirmation({ corners, shown, edits, onDone }: Props & { corners: Corners }) {
  const [accepts, setAccepts] = useState(true);
  const things = TARGETS[useProject().target].things.toLowerCase();

  function confirm() {
    edits.make({ kind: "complete", rings: [corners], ...(accepts && shown) });
    onDone();
  }

  useKeys({ enter: confirm });
  return (
    <>
      <div class="stack close completing">
        <p>
          Complete means that all {things} in this area are labelled. The rest of it is learned as background, and stays
          empty in every download, whatever a later detection finds there.
        </p>
        {shown && (
          <Check label="Accept the detections shown in it" checked={accepts} onChange={() => setAccepts(!accepts)} />
        )}
      </div>
      <KeyButton kind="primary" icon={SquareCheckBig} press="Enter" onClick={confirm}>
        Mark as complete
      </KeyButton>
    </>
  );
}

export const Complete = (props: Props) => (
  <DrawArea onCancel={props.onDone}>{(corners) => <Confirmation {...props} corners={corners} />}</DrawArea>
);
