import type Polygon from "ol/geom/Polygon";
import Draw from "ol/interaction/Draw";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { area } from "../ui/format";
import { useLayer, useMap } from "./MapView";
import { STYLES } from "./styles";

/** In the image's pixels. */
export type Corners = [number, number][];

interface Props {
  onCancel: () => void;
  /** What can be done with the finished area. */
  children: (corners: Corners) => ComponentChildren;
}

export function DrawArea({ onCancel, children }: Props) {
  const { map, frame } = useMap();
  const [drawn, setDrawn] = useState<Polygon>();
  const source = useMemo(() => new VectorSource(), []);
  useLayer(() => new VectorLayer({ source, style: STYLES.area, zIndex: 4 }), []);

  useEffect(() => {
    if (drawn) return;
    const draw = new Draw({ type: "Polygon", source, style: STYLES.area, stopClick: true });
    draw.on("drawend", ({ feature }) => setDrawn(feature.getGeometry() as Polygon));
    source.clear();
    map.addInteraction(draw);
    return () => void map.removeInteraction(draw);
  }, [map, drawn]);

  useEffect(() => {
    const escape = ({ key }: KeyboardEvent) => key === "Escape" && onCancel();
    addEventListener("keydown", escape);
    return () => removeEventListener("keydown", escape);
  }, [onCancel]);

  const cornersOf = (polygon: Polygon) => frame.toImage(polygon.clone()).getCoordinates()[0]!.slice(1) as Corners;
  return (
    <div class="card map-banner row" role="status">
      {drawn ? (
        <>
          <strong>{area(drawn.getArea() * frame.pixelM ** 2)}</strong>
          {children(cornersOf(drawn))}
          <Button onClick={() => setDrawn(undefined)}>Draw again</Button>
        </>
      ) : (
        <span>Mark the corners, and the first one again to finish.</span>
      )}
      <Button kind="quiet" onClick={onCancel}>
        Cancel
      </Button>
    </div>
  );
}
