import type { Coordinate } from "ol/coordinate";
import { noModifierKeys, primaryAction } from "ol/events/condition";
import type Circle from "ol/geom/Circle";
import type LineString from "ol/geom/LineString";
import Polygon, { fromCircle } from "ol/geom/Polygon";
import Draw, { type GeometryFunction, type Options } from "ol/interaction/Draw";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { KeyButton } from "../labeling/controls";
import { useKeys } from "../labeling/keys";
import { useMap } from "../map/MapView";
import { Banner } from "./Banner";
import { SKETCH } from "./styles";

const CIRCLE_SIDES = 32;

/** From the two ends of one side, and any point on the opposite side. */
const rectangle: GeometryFunction = (points, shape = new Polygon([])) => {
  const [[ax, ay], [bx, by], [cx, cy] = [bx, by]] = points as [[number, number], [number, number], [number, number]?];
  const [nx, ny] = [ay - by, bx - ax];
  const depth = ((cx - bx) * nx + (cy - by) * ny) / (nx ** 2 + ny ** 2 || 1);
  const across = (x: number, y: number): Coordinate => [x + depth * nx, y + depth * ny];
  shape.setCoordinates([[[ax, ay], [bx, by], across(bx, by), across(ax, ay), [ax, ay]]]);
  return shape;
};

const SHAPES = {
  polygon: { type: "Polygon" },
  rectangle: { type: "LineString", minPoints: 3, maxPoints: 3, geometryFunction: rectangle },
  circle: { type: "Circle" },
  line: { type: "LineString" },
} satisfies Record<string, Options>;

type Props = { hint: string; onCancel: () => void } & (
  | { shape: "line"; onDrawn: (line: LineString) => void }
  | { shape: "polygon" | "rectangle" | "circle"; onDrawn: (polygon: Polygon) => void }
);

/** Draws one shape after another. Space marks the middle of the map, for those who have only keys. */
export function Sketch(props: Props) {
  const { shape, hint, onCancel } = props;
  const { map } = useMap();
  const [isBegun, setBegun] = useState(false);
  const latest = useRef(props);
  latest.current = props;
  const [draw] = useState(
    () =>
      new Draw({
        ...SHAPES[shape],
        style: SKETCH,
        snapTolerance: 8,
        condition: (event) => primaryAction(event) && noModifierKeys(event),
        freehandCondition: () => false,
      }),
  );

  useLayoutEffect(() => {
    draw.on("drawstart", () => setBegun(true));
    draw.on(["drawend", "drawabort"], () => setBegun(false));
    draw.on("drawend", ({ feature }) => {
      const drawn = feature.getGeometry();
      const onDrawn = latest.current.onDrawn as (shape: unknown) => void;
      onDrawn(shape === "circle" ? fromCircle(drawn as Circle, CIRCLE_SIDES) : drawn);
    });
    map.addInteraction(draw);
    return () => void map.removeInteraction(draw);
  }, []);

  const isOpenEnded = shape === "polygon" || shape === "line";
  const finish = () => draw.finishDrawing();
  const back = () => (isOpenEnded ? draw.removeLastPoint() : draw.abortDrawing());
  useKeys({
    Escape: isBegun ? () => draw.abortDrawing() : onCancel,
    " ": isOpenEnded ? () => draw.appendCoordinates([map.getView().getCenter()!]) : undefined,
  });

  return (
    <Banner hint={hint}>
      {isBegun && isOpenEnded && (
        <KeyButton class="primary" shortcut="Enter" onPress={finish}>
          Finish
        </KeyButton>
      )}
      {isBegun && (
        <KeyButton shortcut="Backspace" onPress={back}>
          Back
        </KeyButton>
      )}
    </Banner>
  );
}
