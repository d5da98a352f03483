import { useLayoutEffect, useRef } from "preact/hooks";
import { length } from "../ui/format";
import { boundsOf, equalise } from "./pictures";
import type { Scene } from "./shapes";

const CLOSE = 1.9; // a close view's side, in the outline's extents
const LEAST_PX = 32;
const SMOOTHED_PX = { close: 160, whole: 320 }; // a smaller picture is enlarged here, better than the page would

interface Props {
  scene: Scene;
  bitmap: ImageBitmap;
  /** With less of the surroundings and no scale, for where it is small. */
  isClose?: boolean;
  hasContrast?: boolean;
  hidesOutline?: boolean;
}

/** The round length that is at most a quarter of the view. */
function Scale({ widthM }: { widthM: number }) {
  const power = 10 ** Math.floor(Math.log10(widthM / 4));
  const m = power * ([5, 2].find((step) => step * power <= widthM / 4) ?? 1);
  return (
    <span class="scale" style={{ width: `${(100 * m) / widthM}%` }}>
      {length(m)}
    </span>
  );
}

export function Picture({ scene, bitmap, isClose, hasContrast, hidesOutline }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [left, top, right, bottom] = scene.box as [number, number, number, number];
  const [across, down] = [bitmap.width / (right - left), bitmap.height / (bottom - top)];

  // The view is a square, in the bitmap's pixels.
  const bounds = boundsOf(scene);
  const extent = Math.max(bounds.width * across, bounds.height * down);
  const side = Math.min(Math.max(bitmap.width, bitmap.height), isClose ? Math.max(CLOSE * extent, LEAST_PX) : Infinity);
  const start = (centre: number, size: number) =>
    size < side ? (size - side) / 2 : Math.min(Math.max(centre - side / 2, 0), size - side);
  const [x, y] = [start((bounds.x - left) * across, bitmap.width), start((bounds.y - top) * down, bitmap.height)];

  useLayoutEffect(() => {
    const size = isClose ? SMOOTHED_PX.close * Math.min(devicePixelRatio, 2) : Math.max(side, SMOOTHED_PX.whole);
    canvas.current!.width = canvas.current!.height = size;
    const context = canvas.current!.getContext("2d", { willReadFrequently: true })!;
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, x, y, side, side, 0, 0, size, size);
    if (hasContrast) equalise(context);
  }, [bitmap, x, y, side, hasContrast]);

  const corner = ([column, row]: number[]) => `${(column! - left) * across} ${(row! - top) * down}`;
  const path = scene.polygons.flatMap((rings) => rings.map((ring) => `M${ring.map(corner).join("L")}Z`)).join("");
  return (
    <span class={isClose ? "scene close" : "scene"} role="img" aria-label={`An outline on ${scene.image_name}`}>
      <canvas ref={canvas} />
      {!hidesOutline && (
        <svg viewBox={`${x} ${y} ${side} ${side}`}>
          <path class="halo" d={path} />
          <path d={path} />
        </svg>
      )}
      {!isClose && <Scale widthM={(side / across) * scene.pixel_m} />}
    </span>
  );
}
