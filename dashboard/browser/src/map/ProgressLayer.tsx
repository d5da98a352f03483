import Feature from "ol/Feature";
import { fromExtent } from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { useEffect, useMemo } from "preact/hooks";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import { isActive } from "../api/reads";
import type { Job, Tile } from "../api/types";
import { resultUrl } from "../app/links";
import { useLayer, useMap } from "./MapView";
import { STYLES, TILE_STYLES } from "./styles";

/** With more tiles in view than this, their objects are too small to see, and too many to fetch. */
const MOST_TILES_WITH_OBJECTS = 36;

/** The tiles of an unfinished detection, and what the finished ones found. */
export function ProgressLayer({ job, imageId }: { job: Job; imageId: number }) {
  const { map, frame } = useMap();
  const result = at({ job_id: job.id, image_id: imageId });
  const ask = () => body(api.GET("/api/v1/jobs/{job_id}/images/{image_id}/tiles", result));
  const tiles = useAnswer(["tiles", result], ask, { pollWhile: isActive }).data?.tiles;
  const { boxes, objects, fetched } = useMemo(
    () => ({ boxes: new VectorSource(), objects: new VectorSource(), fetched: new Set<number>() }),
    [job.id, imageId],
  );
  useLayer(
    () => new VectorLayer({ source: boxes, style: (box) => TILE_STYLES[box.get("state") as Tile["state"]], zIndex: 3 }),
    [boxes],
  );
  useLayer(() => new VectorLayer({ source: objects, style: STYLES.found, zIndex: 1 }), [objects]);

  function fetchObjects() {
    const inView = boxes.getFeaturesInExtent(map.getView().calculateExtent());
    if (inView.length > MOST_TILES_WITH_OBJECTS) return;
    for (const box of inView) {
      const unit = box.getId() as number;
      if (box.get("state") !== "done" || fetched.has(unit)) continue;
      fetched.add(unit);
      frame.fetch(`${resultUrl(job.id, imageId)}/tiles/${unit}`).then(
        (features) => {
          for (const feature of features) feature.setId(undefined); // each tile counts its own
          objects.addFeatures(features);
        },
        () => fetched.delete(unit),
      );
    }
  }

  useEffect(() => {
    if (tiles?.length === 0) boxes.clear();
    for (const { unit, box, state } of tiles ?? []) {
      const known = boxes.getFeatureById(unit);
      const feature = known ?? new Feature(frame.toMap(fromExtent(box)));
      if (feature.get("state") === state) continue;
      feature.set("state", state);
      feature.setId(unit);
      if (known) feature.changed();
      else boxes.addFeature(feature);
    }
    fetchObjects();
    map.on("moveend", fetchObjects);
    return () => map.un("moveend", fetchObjects);
  }, [boxes, tiles]);

  return null;
}
