import CircleStyle from "ol/style/Circle";
import Fill from "ol/style/Fill";
import Stroke from "ol/style/Stroke";
import Style from "ol/style/Style";

export const FOUND = "#ffb020"; // as in the server's shading
export const LABELLED = "#38e1ff";

export function outlined(
  colour: string,
  width: number,
  fill?: string,
  more: { lineDash?: number[]; zIndex?: number } = {},
) {
  const stroke = new Stroke({ color: colour, width, lineDash: more.lineDash });
  const dot = new CircleStyle({ radius: 4, fill: new Fill({ color: colour }) });
  return new Style({ stroke, fill: fill ? new Fill({ color: fill }) : undefined, image: dot, zIndex: more.zIndex });
}

export const STYLES = {
  found: outlined(FOUND, 1.75, `${FOUND}38`),
  candidate: outlined(FOUND, 1, `${FOUND}0a`), // many lie on top of each other
  picked: [outlined("#0f1d27", 6, undefined, { zIndex: 1 }), outlined("#ffffff", 3, `${FOUND}66`, { zIndex: 2 })],
  searched: outlined("#ffffff", 2, undefined, { lineDash: [8, 6] }),
  area: outlined("#ffffff", 2, "#ffffff26", { lineDash: [8, 6] }),
};

export const LABEL_COLOURS = {
  yes: LABELLED,
  complete: "#7dff9b",
  no: "#ff6b61",
  erased: "#ff6b61",
  rough: "#e58bff",
  unsure: "#d3dae0",
};

function hatched(colour: string) {
  const pen = Object.assign(document.createElement("canvas"), { width: 8, height: 8 }).getContext("2d")!;
  pen.strokeStyle = colour;
  pen.stroke(new Path2D("M-1 9 9-1M-1 1 1-1M7 9 9 7"));
  const style = outlined(colour, 1.25);
  style.setFill(new Fill({ color: pen.createPattern(pen.canvas, "repeat") }));
  return style;
}

export const LABEL_STYLES = {
  yes: outlined(LABELLED, 1.75, `${LABELLED}24`),
  complete: outlined(LABEL_COLOURS.complete, 2, undefined, { lineDash: [8, 6] }),
  no: hatched(LABEL_COLOURS.no),
  erased: hatched(LABEL_COLOURS.erased),
  rough: outlined(LABEL_COLOURS.rough, 2, `${LABEL_COLOURS.rough}24`, { lineDash: [5, 4] }),
  unsure: outlined(LABEL_COLOURS.unsure, 2, `${LABEL_COLOURS.unsure}14`, { lineDash: [1, 4] }),
};

export const TILE_STYLES = {
  waiting: outlined("#ffffff40", 1, "#0f1d27a6"),
  running: outlined("#7db4ff", 2, "#1d5fc466", { zIndex: 1 }),
  done: outlined("#ffffff40", 1),
  failed: outlined("#ff6b61", 2, "#b9261e73", { zIndex: 1 }),
};
