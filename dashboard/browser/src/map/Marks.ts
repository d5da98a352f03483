import type { Coordinate } from "ol/coordinate";
import { type Extent, getBottomLeft, getBottomRight, getCenter, getTopLeft, getTopRight, intersects } from "ol/extent";
import type Feature from "ol/Feature";
import type { FeatureLike } from "ol/Feature";
import type Geometry from "ol/geom/Geometry";
import MultiPolygon from "ol/geom/MultiPolygon";
import Polygon from "ol/geom/Polygon";
import Observable from "ol/Observable";
import { type Frame, TILE_PX } from "./Frame";

export type Meaning = "yes" | "complete" | "no" | "rough" | "unsure" | "erased";

interface Mark {
  meaning: Meaning;
  /** Each tile holds its own. */
  pieces: Geometry[];
}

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

  /** The newest tile that reaches a point, and of those the finest. */
  private tileAt([x, y]: Coordinate) {
    let newest;
    for (let level = 0; level <= this.frame.top; level++) {
      const place = (at: number) => Math.floor(at / (TILE_PX * 2 ** level));
      const tile = this.tiles.get(`${level}/${place(x!)}/${place(-y!)}`);
      if (tile && (!newest || tile.revision > newest.revision)) newest = tile;
    }
    return newest;
  }

  private near(box: Extent) {
    const points = [getCenter, getTopLeft, getTopRight, getBottomLeft, getBottomRight].map((of) => of(box));
    const near = new Map<unknown, Mark>();
    for (const tile of new Set(points.map((point) => this.tileAt(point))))
      for (const label of tile?.marks ?? []) {
        const [id, piece] = [label.getId(), label.getGeometry()!];
        if (intersects(piece.getExtent(), box))
          near.set(id, { meaning: label.get("meaning"), pieces: [...(near.get(id)?.pieces ?? []), piece] });
      }
    return [...near.values()];
  }

  /** Whether a download leaves this detected object out. Overlaps are estimated from a grid of points. */
  overrule(object: FeatureLike) {
    const shape = object.getGeometry() as Geometry;
    const near = this.near(shape.getExtent());
    if (!near.length) return false;
    const [points, area] = [samplesIn(shape), areaOf(shape)];
    const meaning = (...meanings: Meaning[]) => near.filter((mark) => meanings.includes(mark.meaning));
    function shareUnder(marks: Mark[]) {
      const pieces = marks.flatMap((mark) => mark.pieces);
      return points.filter((point) => pieces.some((piece) => piece.intersectsCoordinate(point))).length / points.length;
    }
    if (!this.areCountable) return shareUnder(meaning("yes", "no", "erased", "complete")) === 1;

    const common = (mark: Mark) => shareUnder([mark]) * area;
    const sizeOf = (mark: Mark) => Math.max(...mark.pieces.map(areaOf));
    const isClaimed = (marks: Mark[]) =>
      shareUnder(marks) > MOSTLY || marks.some((mark) => common(mark) > MOSTLY * sizeOf(mark));
    return (
      isClaimed(meaning("yes")) ||
      shareUnder(meaning("no", "erased")) > MOSTLY ||
      meaning("erased").some((mark) => common(mark) >= ERASED_IOU * (area + sizeOf(mark) - common(mark))) ||
      (shareUnder(meaning("complete")) > MOSTLY && !isClaimed(meaning("rough", "unsure")))
    );
  }
}
