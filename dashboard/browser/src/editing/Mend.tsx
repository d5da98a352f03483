import Collection from "ol/Collection";
import { altKeyOnly, click, doubleClick } from "ol/events/condition";
import Feature from "ol/Feature";
import LinearRing from "ol/geom/LinearRing";
import MultiPolygon from "ol/geom/MultiPolygon";
import Modify from "ol/interaction/Modify";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import Style from "ol/style/Style";
import { useEffect, useMemo, useState } from "preact/hooks";
import { KeyButton } from "../labeling/controls";
import { useLayer, useMap } from "../map/MapView";
import { LABELLED } from "../map/styles";
import { Spinner } from "../ui/Button";
import { count, plural } from "../ui/format";
import { complain } from "../ui/Toasts";
import { Banner } from "./Banner";
import { handle, WITH_CORNERS } from "./styles";
import { ringsOf, type Thing, wholeOutline } from "./things";
import type { Edits } from "./useEdits";

const FEW_CORNERS = 12;
const DENSE_PX = 4; // between corners, on average
const THINNING_PX = 1; // the steps of an outline that follows pixels

const ringsIn = (shape: MultiPolygon) => shape.getCoordinates().flat();
const cornersOf = (shape: MultiPolygon) => ringsIn(shape).reduce((sum, ring) => sum + ring.length - 1, 0);

function isDense(shape: MultiPolygon) {
  const steps = ringsIn(shape).flatMap((ring) =>
    ring.slice(1).map(([x, y], place) => Math.hypot(x! - ring[place]![0]!, y! - ring[place]![1]!)),
  );
  return steps.length > FEW_CORNERS && steps.reduce((sum, step) => sum + step) < DENSE_PX * steps.length;
}

/** A part or a hole that would collapse stays as it is. */
function thinned(shape: MultiPolygon, tolerance: number) {
  const thin = (ring: number[][]) => {
    const fewer = (new LinearRing(ring).simplify(tolerance) as LinearRing).getCoordinates();
    return fewer.length > 4 ? fewer : ring;
  };
  return new MultiPolygon(shape.getCoordinates().map((rings) => rings.map(thin)));
}

interface Props {
  imageId: number;
  thing: Thing;
  edits: Edits;
  onDone: () => void;
}

export function Mend({ imageId, thing, edits, onDone }: Props) {
  const { map, frame } = useMap();
  const feature = useMemo(() => new Feature<MultiPolygon>(), []);
  const [corners, setCorners] = useState<number>();
  const [tolerance, setTolerance] = useState(THINNING_PX);
  const [earlier, setEarlier] = useState<MultiPolygon[]>([]);
  const source = useMemo(() => new VectorSource({ features: [feature] }), []);
  useLayer(() => new VectorLayer({ source, style: WITH_CORNERS, zIndex: 4 }), []);

  function show(shape: MultiPolygon) {
    feature.setGeometry(shape);
    setCorners(cornersOf(shape));
  }

  function remember() {
    const shape = feature.getGeometry()!.clone();
    setEarlier((before) => [...before, shape]);
  }

  useEffect(() => {
    let isWanted = true;
    const modify = new Modify({
      features: new Collection([feature]),
      pixelTolerance: matchMedia("(pointer: coarse)").matches ? 20 : 10,
      deleteCondition: (event) => doubleClick(event) || (altKeyOnly(event) && click(event)),
      style: new Style({ image: handle(7, LABELLED) }),
    });
    modify.on("modifystart", remember);
    modify.on("modifyend", () => setCorners(cornersOf(feature.getGeometry()!)));
    map.addInteraction(modify);
    wholeOutline(frame, imageId, thing)
      .then((shape) => {
        if (!cornersOf(shape)) throw new Error("A point has no corners to move. Delete it, and draw its outline.");
        if (isDense(shape)) setEarlier([shape]);
        show(isDense(shape) ? thinned(shape, THINNING_PX) : shape);
      })
      .catch((error) => isWanted && (complain(error), onDone()));
    return () => {
      isWanted = false;
      map.removeInteraction(modify);
    };
  }, []);

  function thin() {
    remember();
    setTolerance(tolerance * 1.6);
    show(thinned(feature.getGeometry()!, tolerance * 1.6));
  }

  function back() {
    show(earlier.at(-1)!);
    setEarlier(earlier.slice(0, -1));
    setTolerance(Math.max(tolerance / 1.6, THINNING_PX));
  }

  function save() {
    const [rings, ...more_rings] = feature
      .getGeometry()!
      .getPolygons()
      .map((part) => ringsOf(frame, part));
    edits.make({ kind: "draw", rings: rings!, more_rings, replaces: thing });
    onDone();
  }

  const first = earlier[0] ? cornersOf(earlier[0]) : 0;
  if (!corners)
    return (
      <Banner
        hint={
          <span class="row">
            <Spinner /> Fetching the whole outline
          </span>
        }
      />
    );
  return (
    <Banner
      hint={
        <>
          <strong>
            {plural(corners, "corner")}
            {first > corners && ` of ${count(first)}`}.
          </strong>{" "}
          Drag a corner or a side. A double click removes a corner.
        </>
      }
    >
      <div class="row">
        <KeyButton class="primary" shortcut="Enter" onPress={save}>
          Save
        </KeyButton>
        <KeyButton shortcut="T" disabled={corners <= 4} onPress={thin}>
          Fewer corners
        </KeyButton>
        <KeyButton shortcut="Z" also="Backspace" disabled={!earlier.length} onPress={back}>
          Back
        </KeyButton>
        <KeyButton class="quiet" shortcut="Escape" onPress={onDone}>
          Cancel
        </KeyButton>
      </div>
    </Banner>
  );
}
