// A scene's pixels: fetching them, and what is done to them before they are shown.

import { useQuery } from "@tanstack/preact-query";
import { fetchSteadily } from "./connection";
import type { Scene } from "./shapes";

/** Decoded, so that drawing it takes no time. */
export async function loadPicture({ picture }: Scene, inFalseColour = false) {
  const response = await fetchSteadily(inFalseColour ? `${picture}?false_colour=true` : picture);
  return createImageBitmap(await response.blob());
}

export const usePicture = (scene: Scene) =>
  useQuery({ queryKey: ["picture", scene.picture], queryFn: () => loadPicture(scene), staleTime: "static", gcTime: 0 });

/** In the image's pixels. */
export function boundsOf({ polygons }: Scene) {
  const bounds = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const [x, y] of polygons.flat(2) as [number, number][]) {
    [bounds.left, bounds.right] = [Math.min(bounds.left, x), Math.max(bounds.right, x)];
    [bounds.top, bounds.bottom] = [Math.min(bounds.top, y), Math.max(bounds.bottom, y)];
  }
  const { left, top, right, bottom } = bounds;
  return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top };
}

const EQUALISED = 0.7; // the rest stays as it was, or an even lawn would turn into noise

/** Spreads the picture's own brightnesses, which brings out what lies in shadow. */
export function equalise(context: CanvasRenderingContext2D) {
  const pixels = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  const { data } = pixels;
  const counts = new Uint32Array(256);
  let total = 0;
  for (let at = 0; at < data.length; at++) {
    if (at % 4 < 3 && data[at | 3]) (counts[data[at]!]!++, total++);
  }
  let below = 0;
  const levels = Uint8ClampedArray.from(counts, (count, level) => {
    below += count;
    return (EQUALISED * 255 * (below - count / 2)) / total + (1 - EQUALISED) * level;
  });
  for (let at = 0; at < data.length; at++) if (at % 4 < 3) data[at] = levels[data[at]!]!;
  context.putImageData(pixels, 0, 0);
}
