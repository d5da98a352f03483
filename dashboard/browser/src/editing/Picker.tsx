import { shiftKeyOnly } from "ol/events/condition";
import { containsExtent, getArea } from "ol/extent";
import type { FeatureLike } from "ol/Feature";
import DragBox from "ol/interaction/DragBox";
import { unByKey } from "ol/Observable";
import type { Pixel } from "ol/pixel";
import { useLayoutEffect, useState } from "preact/hooks";
import { useKeys } from "../labeling/keys";
import { useMap } from "../map/MapView";
import { featuresAt, isOutline, isShown, nameOf, type Picked, pickedOf } from "./things";

const REACH_PX = 4;
const extentOf = (feature: FeatureLike) => feature.getGeometry()!.getExtent();
const once = (all: Picked[]) => [...new Map(all.map((each) => [nameOf(each.thing), each])).values()];

interface Props {
  jobId?: number;
  selection: Picked[];
  /** Whether a click adds to the selection without Shift. */
  adds?: boolean;
  accepts: (picked: Picked) => boolean;
  onSelect: (selection: Picked[]) => void;
}

/** Selects by a click, by a box drawn with Shift, or by Enter in the middle of the map. */
export function Picker({ jobId, selection, adds, accepts, onSelect }: Props) {
  const { map } = useMap();
  const [box] = useState(() => new DragBox({ condition: shiftKeyOnly }));
  const among = (features: FeatureLike[]) => once(features.map((each) => pickedOf(each, jobId))).filter(accepts);
  const at = (pixel: Pixel) =>
    among(featuresAt(map, pixel, REACH_PX).sort((a, b) => getArea(extentOf(a)) - getArea(extentOf(b))));

  function pick(pixel: Pixel, isAdded = adds) {
    const here = at(pixel);
    const isSelected = ({ thing }: Picked) => selection.some((each) => nameOf(each.thing) === nameOf(thing));
    const place = here.findIndex(isSelected);
    // Another click reaches what lies beneath.
    if (!isAdded) return onSelect(here.length ? [here[(place + 1) % here.length]!] : []);
    if (place < 0) return onSelect([...selection, ...here.slice(0, 1)]);
    onSelect(selection.filter(({ thing }) => nameOf(thing) !== nameOf(here[place]!.thing)));
  }

  function pickBox() {
    const extent = box.getGeometry().getExtent();
    const resolution = map.getView().getResolution()!;
    const layers = map.getAllLayers().filter(isShown);
    const shown = layers.flatMap((layer) =>
      layer.getFeaturesInExtent(extent).filter((feature) => layer.getStyleFunction()?.(feature, resolution)),
    );
    // A tile holds only its own piece of a large outline.
    const outside = new Set(
      among(shown.filter((each) => !containsExtent(extent, extentOf(each)))).map(({ thing }) => nameOf(thing)),
    );
    onSelect(
      once([...selection, ...among(shown).filter((each) => isOutline(each) && !outside.has(nameOf(each.thing)))]),
    );
  }

  useLayoutEffect(() => {
    const { style } = map.getViewport()!;
    map.addInteraction(box);
    return () => {
      map.removeInteraction(box);
      style.cursor = "";
    };
  }, []);

  useLayoutEffect(() => {
    const keys = [
      box.on("boxend", pickBox),
      map.on("click", ({ pixel, originalEvent }) => pick(pixel, adds || originalEvent.shiftKey)),
      map.on("pointermove", ({ pixel, dragging }) => {
        if (!dragging) map.getViewport()!.style.cursor = at(pixel).length ? "pointer" : "";
      }),
    ];
    return () => unByKey(keys);
  });

  useKeys({ Enter: () => pick(map.getPixelFromCoordinate(map.getView().getCenter()!)) });
  return null;
}
