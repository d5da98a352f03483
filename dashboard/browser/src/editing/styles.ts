import MultiPoint from "ol/geom/MultiPoint";
import type MultiPolygon from "ol/geom/MultiPolygon";
import CircleStyle from "ol/style/Circle";
import Fill from "ol/style/Fill";
import Stroke from "ol/style/Stroke";
import Style from "ol/style/Style";
import { LABEL_COLOURS, outlined } from "../map/styles";

const NIGHT = "#0f1d27";
export const WHITE = "#ffffff";

export const handle = (radius: number, colour = WHITE) =>
  new CircleStyle({ radius, fill: new Fill({ color: colour }), stroke: new Stroke({ color: NIGHT, width: 1.5 }) });

/** With a dark rim, which shows on bright roofs. */
export const rimmed = (colour: string, width: number, fill?: string, lineDash?: number[]) => [
  outlined(`${NIGHT}b3`, width + 2.5, undefined, { zIndex: 1, lineDash }),
  outlined(colour, width, fill, { zIndex: 2, lineDash }),
];

export const SKETCH = rimmed(WHITE, 1.75, `${WHITE}1f`);
export const SELECTED = rimmed(WHITE, 3, `${WHITE}38`);
export const PENDING = rimmed(WHITE, 2, `${WHITE}38`, [5, 6]);
export const GOING = outlined(LABEL_COLOURS.erased, 2, `${LABEL_COLOURS.erased}47`, { lineDash: [5, 6] });
/** With faint edges, so that strokes which overlap look like one patch. */
export const COVERED = outlined(`${LABEL_COLOURS.yes}66`, 1, `${LABEL_COLOURS.yes}4d`);
export const INVISIBLE = new Style();

export const WITH_CORNERS = [
  ...SKETCH,
  new Style({
    image: handle(4.5),
    geometry: (feature) => new MultiPoint((feature.getGeometry() as MultiPolygon).getCoordinates().flat(2)),
    zIndex: 3,
  }),
];

/** A stroke of the brush, as wide as this on the screen. */
export const painted = (meaning: "yes" | "no", width: number) =>
  new Style({ stroke: new Stroke({ color: `${LABEL_COLOURS[meaning]}70`, width }) });
