import type Feature from "ol/Feature";
import GeoJSON from "ol/format/GeoJSON";
import type Geometry from "ol/geom/Geometry";
import Projection from "ol/proj/Projection";
import TileGrid from "ol/tilegrid/TileGrid";
import { send } from "../api/client";
import type { ReadyImage } from "../api/types";

export const TILE_PX = 256;
const geoJson = new GeoJSON();

/**
 * The map's axes over one image: the pixels of level 0, which are square on the ground, with y negated.
 * The API's geometry is in the image's own pixels, with y down.
 */
export class Frame {
  readonly top: number;
  readonly pixelM: number;
  readonly extent: number[];
  readonly projection: Projection;
  private readonly stretch: number;

  constructor({ columns, rows, map_rows, map_pixel_m, top_level }: ReadyImage["facts"]) {
    this.top = top_level;
    this.pixelM = map_pixel_m;
    this.extent = [0, -map_rows, columns, 0];
    this.stretch = map_rows / rows;
    this.projection = new Projection({
      code: "image",
      units: "m",
      extent: this.extent,
      getPointResolution: (resolution) => resolution * map_pixel_m,
    });
  }

  /** The options of a tile source that has the levels from `finest` to `coarsest`. */
  tiles(urlOf: (tile: string) => string, finest = 0, coarsest = this.top) {
    const resolutions = Array.from({ length: coarsest - finest + 1 }, (_, z) => 2 ** (coarsest - z));
    return {
      projection: this.projection,
      tileGrid: new TileGrid({ extent: this.extent, origin: [0, 0], resolutions, tileSize: TILE_PX }),
      tileUrlFunction: ([z, x, y]: number[]) => urlOf(`${coarsest - z!}/${x}/${y}`),
      wrapX: false,
      transition: 0,
    };
  }

  toMap<T extends Geometry>(geometry: T) {
    geometry.scale(1, -this.stretch, [0, 0]);
    return geometry;
  }

  toImage<T extends Geometry>(geometry: T) {
    geometry.scale(1, -1 / this.stretch, [0, 0]);
    return geometry;
  }

  /** The features of the GeoJSON at an address. */
  async fetch(url: string): Promise<Feature[]> {
    const response = await send(new Request(url));
    const features = response.status === 204 ? [] : geoJson.readFeatures(await response.json());
    for (const feature of features) this.toMap(feature.getGeometry()!);
    return features;
  }
}
