import type { Coordinate } from "ol/coordinate";
import { primaryAction } from "ol/events/condition";
import Feature from "ol/Feature";
import Circle from "ol/geom/Circle";
import LineString from "ol/geom/LineString";
import Pointer from "ol/interaction/Pointer";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useKeys } from "../labeling/keys";
import { useLayer, useMap } from "../map/MapView";
import { LABEL_COLOURS } from "../map/styles";
import { Banner } from "./Banner";
import { painted, rimmed } from "./styles";
import { inImage, type Points } from "./things";
import type { Edits } from "./useEdits";

const SIZES = { min: 6, max: 160, step: 2 }; // across, on the screen
const within = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

interface Props {
  meaning: "yes" | "no";
  hint: string;
  edits: Edits;
  onCancel: () => void;
}

export function Brush({ meaning, hint, edits, onCancel }: Props) {
  const { map, frame } = useMap();
  const [size, setSize] = useState(32);
  const latest = useRef({ meaning, size, edits });
  latest.current = { meaning, size, edits };
  const { tip, stroke } = useMemo(() => ({ tip: new Feature<Circle>(), stroke: new Feature<LineString>() }), []);
  useLayer(() => new VectorLayer({ source: new VectorSource<Feature>({ features: [stroke, tip] }), zIndex: 4 }), []);

  const resolution = () => map.getView().getResolution()!;
  const radius = () => within((latest.current.size / 2) * resolution(), 1, 2000); // what the server takes

  useLayoutEffect(() => {
    tip.getGeometry()?.setRadius(radius());
    tip.setStyle(rimmed(LABEL_COLOURS[meaning], 1.5));
    stroke.setStyle(() => painted(meaning, (2 * radius()) / resolution()));
  }, [meaning, size]);

  useLayoutEffect(() => {
    const hover = ({ coordinate }: { coordinate: Coordinate }) => tip.setGeometry(new Circle(coordinate, radius()));
    const brush: Pointer = new Pointer({
      handleMoveEvent: hover,
      handleDownEvent(event) {
        const { coordinate } = event;
        if (primaryAction(event)) stroke.setGeometry(new LineString([coordinate, coordinate]));
        return primaryAction(event);
      },
      handleDragEvent(event) {
        if (brush.getPointerCount() > 1) return stroke.setGeometry(undefined); // two fingers move the map
        event.stopPropagation();
        stroke.getGeometry()?.appendCoordinate(event.coordinate);
        hover(event);
      },
      handleUpEvent({ originalEvent }) {
        const [drawn, { meaning, edits }] = [stroke.getGeometry(), latest.current];
        if (drawn && !brush.getPointerCount()) {
          const line = inImage(frame, drawn.simplify(resolution() / 2) as LineString).getCoordinates() as Points;
          edits.make({ kind: "paint", line, radius_px: radius(), meaning });
        }
        stroke.setGeometry(undefined);
        if ((originalEvent as PointerEvent).pointerType === "touch") tip.setGeometry(undefined);
        return false;
      },
      stopDown: () => false,
    });
    map.addInteraction(brush);
    return () => void map.removeInteraction(brush);
  }, []);

  const grow = (by: number) => () => setSize(within(2 * Math.round((size * by) / 2), SIZES.min, SIZES.max));
  useKeys({ "[": grow(0.8), "]": grow(1.25), Escape: onCancel });

  return (
    <Banner hint={hint}>
      <label class="row tight keyed brush-size">
        Size <kbd aria-hidden>[</kbd>
        <input type="range" {...SIZES} value={size} onInput={(event) => setSize(event.currentTarget.valueAsNumber)} />
        <kbd aria-hidden>]</kbd>
      </label>
    </Banner>
  );
}
