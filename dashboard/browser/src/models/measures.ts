import type { Model } from "../api/types";

export const scoreName = (byPixels: boolean) => (byPixels ? "IoU" : "F1");

export const versionName = (model: Model) => `Version ${model.number}`;

/** The score that counts, on ground that training did not see. */
export const heldOutScore = ({ held_out, by_pixels }: Model) => (by_pixels ? held_out?.iou : held_out?.f1);

/** The place of the value that is nearest to a wanted one. */
export function nearest(values: number[], wanted: number) {
  const distances = values.map((value) => Math.abs(value - wanted));
  return distances.indexOf(Math.min(...distances));
}
