import TileLayer from "ol/layer/Tile";
import VectorTileLayer from "ol/layer/VectorTile";
import type MapBrowserEvent from "ol/MapBrowserEvent";
import { unByKey } from "ol/Observable";
import type { Pixel } from "ol/pixel";
import TileImage from "ol/source/TileImage";
import type { StyleFunction } from "ol/style/Style";
import { useEffect } from "preact/hooks";
import { useLayer, useMap } from "./MapView";
import type { Marks } from "./Marks";
import { shapeTiles } from "./sources";
import { STYLES } from "./styles";

interface Props {
  url: string;
  /** The coarsest level that has outlines. From farther away there is shading. */
  outlineLevel: number;
  leastScore: number;
  /** What they overrule is hidden. */
  marks?: Marks;
  /** For objects that are to stand out. */
  restyle?: StyleFunction;
  areCandidates?: boolean;
  picked?: number;
  /** Without it, objects cannot be picked. */
  onPick?: (id: number | undefined) => void;
}

/** The strip at the right that the description of a picked object covers. */
const COVERED_PX = 340;

const limitOf = (outlineLevel: number) => 2 ** (outlineLevel + 0.5);

function Shading({ url, outlineLevel, leastScore }: Props) {
  const { frame } = useMap();
  const tiles = () => frame.tiles((tile) => `${url}/shading/${tile}?least_score=${leastScore}`, outlineLevel + 1);
  const layer = useLayer(
    ({ extent }) =>
      new TileLayer({ source: new TileImage(tiles()), extent, minResolution: limitOf(outlineLevel), zIndex: 1 }),
    [url],
  );
  useEffect(() => {
    // The old tiles stay until the new ones are in. A moving slider asks for none.
    const timer = setTimeout(
      () => layer.getSource()!.setTileUrlFunction(tiles().tileUrlFunction, `${leastScore}`),
      120,
    );
    return () => clearTimeout(timer);
  }, [layer, leastScore]);
  return null;
}

export function ResultLayer(props: Props) {
  const { url, leastScore, areCandidates, marks, restyle, picked, onPick } = props;
  const { map, frame } = useMap();
  const outlineLevel = Math.min(props.outlineLevel, frame.top);
  const hasShading = outlineLevel < frame.top;
  const maxResolution = hasShading ? limitOf(outlineLevel) : Infinity;
  const outlines = useLayer(
    () =>
      new VectorTileLayer({
        source: shapeTiles(frame, `${url}/outlines`, outlineLevel),
        maxResolution,
        style: null,
        zIndex: 1,
      }),
    [url],
  );

  useEffect(() => {
    const usual = areCandidates ? STYLES.candidate : STYLES.found;
    outlines.setStyle((feature, resolution) => {
      if (feature.get("score") < leastScore) return;
      const own = restyle?.(feature, resolution);
      if (own || marks?.overrule(feature)) return own;
      return feature.getId() === picked ? STYLES.picked : usual;
    });
    const redraw = marks?.on("change", () => outlines.changed());
    return () => redraw && unByKey(redraw);
  }, [outlines, leastScore, marks, restyle, picked]);

  useEffect(() => {
    if (!onPick) return;
    const view = map.getView();
    const { style } = map.getViewport()!;
    const bestAt = (pixel: Pixel) =>
      map
        .getFeaturesAtPixel(pixel, { layerFilter: (layer) => layer === outlines, hitTolerance: 3 })
        .sort((a, b) => b.get("score") - a.get("score"))[0];

    function pick(pixel: Pixel) {
      const center = map.getCoordinateFromPixel(pixel);
      if (view.getResolution()! >= maxResolution)
        return view.animate({ center, resolution: 2 ** outlineLevel, duration: 400 });
      const found = bestAt(pixel);
      onPick!(found?.getId() as number | undefined);
      if (found && pixel[0]! > map.getSize()![0]! - COVERED_PX) view.animate({ center, duration: 300 });
    }

    function pickMiddle({ key }: KeyboardEvent) {
      if (key === "Enter") pick(map.getPixelFromCoordinate(view.getCenter()!));
    }

    const keys = [
      map.on("singleclick", ({ pixel }: MapBrowserEvent) => pick(pixel)),
      map.on("pointermove", ({ pixel, dragging }: MapBrowserEvent) => {
        if (!dragging) style.cursor = bestAt(pixel) ? "pointer" : "";
      }),
    ];
    const element = map.getTargetElement()!;
    element.addEventListener("keydown", pickMiddle);
    return () => {
      unByKey(keys);
      element.removeEventListener("keydown", pickMiddle);
      style.cursor = "";
    };
  }, [outlines, onPick]);

  return hasShading ? <Shading {...props} /> : null;
}
