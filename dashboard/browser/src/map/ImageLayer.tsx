import TileLayer from "ol/layer/Tile";
import TileImage from "ol/source/TileImage";
import { imageUrl } from "../app/links";
import { useLayer } from "./MapView";

export function ImageLayer({ imageId, onError }: { imageId: number; onError?: () => void }) {
  useLayer(
    (frame) => {
      const source = new TileImage(frame.tiles((tile) => `${imageUrl(imageId)}/tiles/${tile}`));
      source.on("tileloaderror", () => onError?.());
      return new TileLayer({ source, extent: frame.extent, preload: 1, zIndex: 0 });
    },
    [imageId],
  );
  return null;
}
