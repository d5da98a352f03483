import VectorTileLayer from "ol/layer/VectorTile";
import { imageUrl } from "../app/links";
import { useLayer } from "./MapView";
import { shapeTiles } from "./sources";
import { STYLES } from "./styles";

export function LabelLayer({ imageId }: { imageId: number }) {
  useLayer(
    (frame) =>
      new VectorTileLayer({
        source: shapeTiles(frame, `${imageUrl(imageId)}/labels`),
        style: (feature) => (feature.get("meaning") === "yes" ? STYLES.label : STYLES.labelledGround),
        zIndex: 2,
      }),
    [imageId],
  );
  return null;
}
