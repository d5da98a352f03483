// What is on the map, as the API names it.

import type { FeatureLike } from "ol/Feature";
import type Geometry from "ol/geom/Geometry";
import MultiPolygon from "ol/geom/MultiPolygon";
import type Polygon from "ol/geom/Polygon";
import type Layer from "ol/layer/Layer";
import VectorTileLayer from "ol/layer/VectorTile";
import type OlMap from "ol/Map";
import type { Pixel } from "ol/pixel";
import { api, body } from "../api/client";
import type { Edit } from "../labeling/outbox";
import type { Frame } from "../map/Frame";
import type { Meaning } from "../map/Marks";

export type Thing = Extract<Edit, { kind: "split" }>["thing"];
export type Points = [number, number][];

export interface Picked {
  thing: Thing;
  meaning: Meaning | "found";
}

export const nameOf = ({ label_id, job_id, object_id }: Thing) => (label_id ? `${label_id}` : `${job_id}/${object_id}`);

export function pickedOf(feature: FeatureLike, job_id?: number): Picked {
  const [id, meaning] = [feature.getId() as number, feature.get("meaning") as Meaning | undefined];
  return meaning ? { thing: { label_id: id }, meaning } : { thing: { job_id, object_id: id }, meaning: "found" };
}

/** Whether it outlines a thing, and not ground that is empty or complete. */
export const isOutline = ({ meaning }: Picked) => !["no", "erased", "complete"].includes(meaning);

export const isShown = (layer: Layer): layer is VectorTileLayer =>
  layer instanceof VectorTileLayer && layer.isVisible() && layer.getOpacity() > 0;

/** The labels and detected objects that are drawn at a place on the screen. */
export const featuresAt = (map: OlMap, pixel: Pixel, hitTolerance = 0) =>
  map.getFeaturesAtPixel(pixel, { layerFilter: isShown, hitTolerance });

/** On the map's axes. A label that is a point has no polygons. */
export async function wholeOutline(frame: Frame, image_id: number, query: Thing) {
  const request = { params: { path: { image_id }, query } };
  const { polygons } = await body(api.GET("/api/v1/images/{image_id}/outline", request));
  return frame.toMap(new MultiPolygon(polygons));
}

/** In the image's pixels, to a hundredth of one. */
export function inImage<T extends Geometry>(frame: Frame, shape: T) {
  const moved = frame.toImage(shape.clone() as T);
  moved.applyTransform((flat, into = flat) =>
    Object.assign(
      into,
      flat.map((at) => Math.round(at * 100) / 100),
    ),
  );
  return moved;
}

export const ringsOf = (frame: Frame, polygon: Polygon) => inImage(frame, polygon).getCoordinates() as Points[];
