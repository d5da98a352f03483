import CircleStyle from "ol/style/Circle";
import Fill from "ol/style/Fill";
import Stroke from "ol/style/Stroke";
import Style from "ol/style/Style";

export const FOUND = "#ffb020"; // as in the server's shading
export const LABELLED = "#38e1ff";

function outlined(colour: string, width: number, fill?: string, more: { lineDash?: number[]; zIndex?: number } = {}) {
  const stroke = new Stroke({ color: colour, width, lineDash: more.lineDash });
  const dot = new CircleStyle({ radius: 4, fill: new Fill({ color: colour }) });
  return new Style({ stroke, fill: fill ? new Fill({ color: fill }) : undefined, image: dot, zIndex: more.zIndex });
}

export const STYLES = {
  found: outlined(FOUND, 1.75, `${FOUND}38`),
  picked: [outlined("#0f1d27", 6, undefined, { zIndex: 1 }), outlined("#ffffff", 3, `${FOUND}66`, { zIndex: 2 })],
  label: outlined(LABELLED, 1.5),
  labelledGround: outlined(LABELLED, 1.5, undefined, { lineDash: [8, 6] }),
  area: outlined("#ffffff", 2, "#ffffff26", { lineDash: [8, 6] }),
};

export const TILE_STYLES = {
  waiting: outlined("#ffffff40", 1, "#0f1d27a6"),
  running: outlined("#7db4ff", 2, "#1d5fc466", { zIndex: 1 }),
  done: outlined("#ffffff40", 1),
  failed: outlined("#ff6b61", 2, "#b9261e73", { zIndex: 1 }),
};
