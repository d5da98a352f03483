import TileLayer from "ol/layer/Tile";
import TileImage from "ol/source/TileImage";
import { imageUrl } from "../app/links";
import { useLayer } from "./MapView";

export function ImageLayer({
  imageId,
  falseColour,
  onError,
}: {
  imageId: number;
  falseColour?: boolean;
  onError?: () => void;
}) {
  useLayer(
    (frame) => {
      const source = new TileImage(
        frame.tiles((tile) => `${imageUrl(imageId)}/tiles/${tile}${falseColour ? "?false_colour=true" : ""}`),
      );
      source.on("tileloaderror", () => onError?.());
      return new TileLayer({ source, className: "map-imagery", extent: frame.extent, preload: 1, zIndex: 0 });
    },
    [imageId, falseColour],
  );
  return null;
}
