import type Feature from "ol/Feature";
import type Tile from "ol/Tile";
import VectorTileSource from "ol/source/VectorTile";
import TileState from "ol/TileState";
import type VectorTile from "ol/VectorTile";
import type { Frame } from "./Frame";

/** Tiles of GeoJSON under an address, from level 0 up to `coarsest`. */
export function shapeTiles(
  frame: Frame,
  address: string,
  coarsest = frame.top,
  fetch = (url: string) => frame.fetch(url),
) {
  const load = (tile: Tile, url: string) =>
    fetch(url).then(
      (features) => (tile as VectorTile<Feature>).setFeatures(features),
      () => tile.setState(TileState.ERROR),
    );
  return new VectorTileSource<Feature>({
    ...frame.tiles((tile) => `${address}/${tile}`, 0, coarsest),
    tileLoadFunction: load,
    zDirection: 0,
  });
}
