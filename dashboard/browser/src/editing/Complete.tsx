import { SquareCheckBig } from "lucide-preact";
import Feature from "ol/Feature";
import type Polygon from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { useState } from "preact/hooks";
import { useProject } from "../app/context";
import { KeyButton } from "../labeling/controls";
import { useLayer, useMap } from "../map/MapView";
import { STYLES } from "../map/styles";
import { TARGETS } from "../projects/targets";
import { Check } from "../ui/fields";
import { area } from "../ui/format";
import { Sketch } from "./Sketch";
import { ringsOf } from "./things";
import type { Edits } from "./useEdits";

interface Props {
  hint: string;
  /** The detection that is on the map. */
  shown?: { job_id: number; least_score: number };
  edits: Edits;
  onCancel: () => void;
}

function Confirmation({ drawn, shown, edits, onCancel }: Props & { drawn: Polygon }) {
  const { frame } = useMap();
  const [accepts, setAccepts] = useState(true);
  const things = TARGETS[useProject().target].things.toLowerCase();
  const source = () => new VectorSource({ features: [new Feature(drawn)] });
  useLayer(() => new VectorLayer({ source: source(), style: STYLES.area, zIndex: 4 }), []);

  function confirm() {
    edits.make({ kind: "complete", rings: ringsOf(frame, drawn), ...(accepts && shown) });
    onCancel();
  }

  return (
    <div class="card map-banner stack completing" role="group" aria-label="Tool">
      <p role="status">
        <strong>
          Are all {things} in these {area(drawn.getArea() * frame.pixelM ** 2)} outlined?
        </strong>{" "}
        The rest of the area will be learned as background, and stay empty in downloads, whatever a later detection
        finds there.
      </p>
      <div class="row">
        <div class="grow">
          {shown && (
            <Check label="Accept the detections shown in it" checked={accepts} onChange={() => setAccepts(!accepts)} />
          )}
        </div>
        <KeyButton class="primary" icon={SquareCheckBig} shortcut="Enter" onPress={confirm}>
          Complete
        </KeyButton>
        <KeyButton class="quiet" shortcut="Escape" onPress={onCancel}>
          Cancel
        </KeyButton>
      </div>
    </div>
  );
}

export function Complete(props: Props) {
  const [drawn, setDrawn] = useState<Polygon>();
  if (drawn) return <Confirmation {...props} drawn={drawn} onCancel={() => setDrawn(undefined)} />;
  return <Sketch shape="polygon" hint={props.hint} onDrawn={setDrawn} onCancel={props.onCancel} />;
}
