import { type Extent, getCenter, intersects } from "ol/extent";
import type Feature from "ol/Feature";
import type { FeatureLike } from "ol/Feature";
import type Geometry from "ol/geom/Geometry";
import MultiPolygon from "ol/geom/MultiPolygon";
import Polygon from "ol/geom/Polygon";
import Observable from "ol/Observable";
import { type Frame, TILE_PX } from "./Frame";

export type Meaning = "yes" | "complete" | "no" | "rough" | "unsure" | "erased";

// As in the server's corrections, which decide what a download holds.
const MOSTLY = 0.5;
const ERASED_IOU = 0.35;
const SAMPLES = 12; // along each side of a shape's box

function samplesIn(shape: Geometry) {
  const [left, bottom, right, top] = shape.getExtent() as [number, number, number, number];
  const steps = Array.from({ length: SAMPLES }, (_, step) => (step + 0.5) / SAMPLES);
  const grid = steps.flatMap((u) => steps.map((v) => [left + u * (right - left), bottom + v * (top - bottom)]));
  return grid.filter((point) => shape.intersectsCoordinate(point));
}

const areaOf = (shape: Geometry) => (shape instanceof Polygon || shape instanceof MultiPolygon ? shape.getArea() : 0);

/** What people said of an image, as far as its tiles of labels have been loaded. It tells when more have come. */
export class Marks extends Observable {
  private readonly tiles = new Map<string, { revision: number; marks: Feature[] }>();

  constructor(
    private readonly frame: Frame,
    private readonly areCountable: boolean,
  ) {
    super();
  }

  /** Imported labels correct nothing. */
  put(tile: string, revision: number, labels: Feature[]) {
    const known = this.tiles.get(tile);
    if (known && known.revision > revision) return;
    const marks = labels.filter((label) => !label.get("is_imported"));
    this.tiles.set(tile, { revision, marks });
    if (marks.length || known?.marks.length || revision) this.changed();
  }

  /** Whether any have been seen. */
  get isAny() {
    return [...this.tiles.values()].some(({ marks }) => marks.length);
  }

  /** From the newest tiles that reach there, and of those the finest. */
  private near(box: Extent) {
    const [x, y] = getCenter(box) as [number, number];
    let newest;
    for (let level = 0; level <= this.frame.top; level++) {
      const place = (at: number) => Math.floor(at / (TILE_PX * 2 ** level));
      const tile = this.tiles.get(`${level}/${place(x)}/${place(-y)}`);
      if (tile && (!newest || tile.revision > newest.revision)) newest = tile;
    }
    return newest?.marks.filter((mark) => intersects(mark.getGeometry()!.getExtent(), box)) ?? [];
  }

  /** Whether a download leaves this detected object out. Overlaps are estimated from a grid of points. */
  overrule(object: FeatureLike) {
    const shape = object.getGeometry() as Geometry;
    const near = this.near(shape.getExtent());
    if (!near.length) return false;
    const [points, area] = [samplesIn(shape), areaOf(shape)];
    const meaning = (...meanings: Meaning[]) =>
      near.filter((mark) => meanings.includes(mark.get("meaning"))).map((mark) => mark.getGeometry()!);
    const shareUnder = (marks: Geometry[]) =>
      points.filter((point) => marks.some((mark) => mark.intersectsCoordinate(point))).length / points.length;
    if (!this.areCountable) return shareUnder(meaning("yes", "no", "erased", "complete")) === 1;

    const common = (mark: Geometry) => shareUnder([mark]) * area;
    const isClaimed = (marks: Geometry[]) =>
      shareUnder(marks) > MOSTLY || marks.some((mark) => common(mark) > MOSTLY * areaOf(mark));
    return (
      isClaimed(meaning("yes")) ||
      shareUnder(meaning("no", "erased")) > MOSTLY ||
      meaning("erased").some((mark) => common(mark) >= ERASED_IOU * (area + areaOf(mark) - common(mark))) ||
      (shareUnder(meaning("complete")) > MOSTLY && !isClaimed(meaning("rough", "unsure")))
    );
  }
}
