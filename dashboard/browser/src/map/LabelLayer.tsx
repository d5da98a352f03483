import type { FeatureLike } from "ol/Feature";
import VectorTileLayer from "ol/layer/VectorTile";
import type { StyleFunction } from "ol/style/Style";
import { useEffect } from "preact/hooks";
import { imageUrl } from "../app/links";
import { useLayer, useMap } from "./MapView";
import type { Marks, Meaning } from "./Marks";
import { shapeTiles } from "./sources";
import { LABEL_STYLES } from "./styles";

export const everyLabel = (label: FeatureLike) => LABEL_STYLES[label.get("meaning") as Meaning];
export const noLabel = () => undefined;
/** Those by which a download differs from its detection. */
export const corrections = (label: FeatureLike) =>
  !label.get("is_imported") && ["yes", "no", "erased"].includes(label.get("meaning")) ? everyLabel(label) : undefined;

interface Props {
  imageId: number;
  /** It is told of each tile. */
  marks: Marks;
  style: StyleFunction;
  /** When it rises, the labels are loaded again. The old ones stay until then. */
  revision?: number;
}

export function LabelLayer({ imageId, marks, style, revision = 0 }: Props) {
  const { frame } = useMap();
  const address = `${imageUrl(imageId)}/labels`;
  const layer = useLayer(() => {
    const source = shapeTiles(frame, address, frame.top, (url, labels) => {
      const [tile, asked = 0] = url.slice(address.length + 1).split("#");
      marks.put(tile!, Number(asked), labels);
    });
    return new VectorTileLayer({ source, style, zIndex: 2 });
  }, [imageId, marks]);

  useEffect(() => layer.setStyle(style), [layer, style]);
  useEffect(() => {
    // The source keeps what it has loaded by its address.
    const { tileUrlFunction } = frame.tiles((tile) => `${address}/${tile}#${revision}`);
    if (revision) layer.getSource()!.setTileUrlFunction(tileUrlFunction, `${revision}`);
  }, [layer, revision]);
  return null;
}
