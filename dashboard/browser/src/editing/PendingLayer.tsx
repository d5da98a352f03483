import Feature from "ol/Feature";
import type Geometry from "ol/geom/Geometry";
import LineString from "ol/geom/LineString";
import MultiPolygon from "ol/geom/MultiPolygon";
import Polygon from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import type Style from "ol/style/Style";
import type { StyleLike } from "ol/style/Style";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { KeyedEdit } from "../labeling/outbox";
import { useLayer, useMap } from "../map/MapView";
import { STYLES } from "../map/styles";
import { GOING, INVISIBLE, painted, PENDING } from "./styles";
import { nameOf } from "./things";

/** How the labels and objects look that these edits will change, by their names. */
export function pendingLooks(edits: KeyedEdit[]) {
  const looks = new Map<string, Style | Style[]>();
  for (const edit of edits) {
    if ("things" in edit)
      for (const thing of edit.things) looks.set(nameOf(thing), edit.kind === "erase" ? GOING : PENDING);
    if (edit.kind === "split") looks.set(nameOf(edit.thing), PENDING);
    if (edit.kind === "draw" && edit.replaces) looks.set(nameOf(edit.replaces), INVISIBLE);
  }
  return looks;
}

function sketchOf(edit: KeyedEdit): [Geometry, StyleLike] | undefined {
  switch (edit.kind) {
    case "draw":
      return [new MultiPolygon([edit.rings, ...(edit.more_rings ?? [])]), PENDING];
    case "complete":
      return [new Polygon(edit.rings), STYLES.area];
    case "split":
      return [new LineString(edit.line), PENDING];
    case "paint":
      return [new LineString(edit.line), (_, resolution) => painted(edit.meaning, (2 * edit.radius_px) / resolution)];
  }
}

/** What has been drawn, until the labels hold it. */
export function PendingLayer({ pending }: { pending: KeyedEdit[] }) {
  const { frame } = useMap();
  const source = useMemo(() => new VectorSource(), []);
  useLayer(() => new VectorLayer({ source, zIndex: 3 }), []);

  useLayoutEffect(() => {
    source.clear();
    for (const [shape, style] of pending.map(sketchOf).filter((sketch) => !!sketch)) {
      const feature = new Feature(frame.toMap(shape));
      feature.setStyle(style);
      source.addFeature(feature);
    }
  }, [pending]);
  return null;
}
