import Feature from "ol/Feature";
import MultiLineString from "ol/geom/MultiLineString";
import type Polygon from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import { unByKey } from "ol/Observable";
import type { Pixel } from "ol/pixel";
import VectorSource from "ol/source/Vector";
import { useEffect, useMemo } from "preact/hooks";
import type { components } from "../api/schema";
import { useLayer, useMap } from "../map/MapView";
import { LABEL_COLOURS, outlined, STYLES } from "../map/styles";
import { rimmed, WHITE } from "./styles";

type Described = components["schemas"]["Inspection"]["parts"][number];
export type Part = Omit<Described, "strokes"> & { strokes: number[][][] };

export const FATES = {
  made: { name: "Made it", colour: LABEL_COLOURS.complete },
  kept: { name: "Kept", colour: "#7db4ff" },
  dropped: { name: "Dropped", colour: LABEL_COLOURS.no },
};

export const fateOf = (part: Part) => FATES[part.made_it ? "made" : part.is_kept ? "kept" : "dropped"];

/** It stays the same from one inspection to the next. */
export const idOf = ({ level, strokes }: Part) => `${level} ${strokes.flat(2)}`;

function styleOf(part: Part, chosen?: string) {
  const [{ colour }, dash] = [fateOf(part), part.is_kept ? undefined : [4, 6]];
  if (!chosen) return rimmed(colour, part.made_it ? 3 : 2, undefined, dash);
  if (idOf(part) !== chosen) return outlined(`${colour}99`, 1.25, undefined, { lineDash: dash });
  return [outlined(WHITE, 10, undefined, { zIndex: 1 }), ...rimmed(colour, 3.5, undefined, dash)];
}

interface Props {
  outline: Polygon;
  parts: Part[];
  chosen?: string;
  onChoose: (id: string | undefined) => void;
}

export function PartLayer({ outline, parts, chosen, onChoose }: Props) {
  const { map, frame } = useMap();
  const source = useMemo(() => new VectorSource(), []);
  const layer = useLayer(() => new VectorLayer({ source, style: STYLES.area, zIndex: 5 }), []);

  useEffect(() => {
    source.clear();
    source.addFeature(new Feature(outline));
    for (const part of parts) {
      const feature = new Feature({ geometry: frame.toMap(new MultiLineString(part.strokes)), part: idOf(part) });
      feature.setStyle(styleOf(part, chosen));
      source.addFeature(feature);
    }
  }, [outline, parts, chosen]);

  useEffect(() => {
    function choose({ pixel }: { pixel: Pixel }) {
      const hits = map.getFeaturesAtPixel(pixel, { layerFilter: (each) => each === layer, hitTolerance: 6 });
      const here = parts.map(idOf).filter((id) => hits.some((hit) => hit.get("part") === id));
      onChoose(here[(here.indexOf(chosen!) + 1) % here.length]);
    }
    const listener = map.on("click", choose);
    return () => unByKey(listener);
  }, [parts, chosen]);
  return null;
}
