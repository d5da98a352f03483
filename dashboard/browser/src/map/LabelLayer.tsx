import type Feature from "ol/Feature";
import type { FeatureLike } from "ol/Feature";
import VectorTileLayer from "ol/layer/VectorTile";
import { unByKey } from "ol/Observable";
import type { StyleFunction } from "ol/style/Style";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isPassing } from "../api/client";
import { imageUrl } from "../app/links";
import { complain } from "../ui/Toasts";
import { useMap } from "./MapView";
import type { Marks, Meaning } from "./Marks";
import { shapeTiles } from "./sources";
import { LABEL_STYLES } from "./styles";

const RETRY_MS = 2000;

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
  onShown?: (revision: number) => void;
}

export function LabelLayer({ imageId, marks, style, revision = 0, onShown }: Props) {
  const { map, frame } = useMap();
  // The one that is shown, and perhaps its heir. A vector source that reloads is blank meanwhile.
  const layers = useRef<VectorTileLayer[]>([]).current;

  function drop(layer: VectorTileLayer) {
    layers.splice(layers.indexOf(layer), 1);
    map.removeLayer(layer);
    layer.setVisible(false); // until the next frame, it could still be clicked
  }

  useLayoutEffect(() => {
    const address = `${imageUrl(imageId)}/labels`;

    /** It waits out a lost connection, since a tile that failed would take the old labels off the map. */
    async function load(url: string): Promise<Feature[]> {
      try {
        const labels = await frame.fetch(url);
        marks.put(url.slice(address.length + 1), revision, labels);
        return labels;
      } catch (error) {
        if (!isPassing(error)) complain(new Error(`Some labels did not load. ${(error as Error).message}`));
        if (!isPassing(error) || !layers.includes(layer)) throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        return load(url);
      }
    }

    const source = shapeTiles(frame, address, frame.top, load);
    const layer: VectorTileLayer = new VectorTileLayer({ source, style, opacity: layers.length ? 0 : 1, zIndex: 2 });
    layers.push(layer);
    map.addLayer(layer);
    const listener = map.once("rendercomplete", () => {
      if (layers[0] !== layer) drop(layers[0]!);
      layer.setOpacity(1);
      onShown?.(revision);
    });
    return () => {
      unByKey(listener);
      if (!layer.getOpacity()) drop(layer);
    };
  }, [imageId, marks, revision]);

  useLayoutEffect(() => layers.forEach((layer) => layer.setStyle(style)), [style]);
  useLayoutEffect(() => () => [...layers].forEach(drop), []);
  return null;
}
