import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely

from overflight.errors import OutputError
from overflight.scenes import render_forest


@pytest.mark.parametrize(("ending", "driver"), [(".geojson", "GeoJSON"), (".gpkg", "GPKG")])
def test_saved_files_open_in_the_right_place(town, forest, tmp_path, ending, driver):
    image, labels = tmp_path / "images" / "scene.tif", tmp_path / "labels" / f"scene{ending}"
    forest.save(image, labels)
    town.save(image, labels)

    with rasterio.open(image) as raster:
        assert np.array_equal(raster.read().transpose(1, 2, 0), town.pixels)
        assert (raster.crs, raster.transform, raster.res) == (town.crs, town.transform, (0.3, 0.3))
        assert raster.profile["tiled"]
        assert float(raster.tags()["SUN_AZIMUTH"]) == pytest.approx(town.sun.azimuth_deg, abs=0.01)
        assert float(raster.tags()["SUN_ELEVATION"]) == pytest.approx(town.sun.elevation_deg, abs=0.01)
    meta, _, outlines, (heights_m,) = pyogrio.raw.read(labels)
    assert (pyogrio.read_info(labels)["driver"], meta["crs"]) == (driver, "EPSG:32631")
    assert shapely.equals_exact(shapely.from_wkb(outlines), town.truth, 1e-6).all()
    assert heights_m == pytest.approx(town.heights_m)


def test_a_forest_is_saved_with_its_viewpoint_and_species(tmp_path):
    forest = render_forest(3, 128, 0.25, offset_m=200)
    forest.save(tmp_path / "scene.tif", tmp_path / "scene.gpkg")
    with rasterio.open(tmp_path / "scene.tif") as raster:
        assert (raster.tags()["VIEW_OFF_NADIR"], raster.tags()["VIEW_AZIMUTH"]) == ("45.00", "270.00")
    meta, _, _, (_, species) = pyogrio.raw.read(tmp_path / "scene.gpkg")
    assert list(meta["fields"]) == ["height_m", "species"]
    assert list(species) == list(forest.species)


def test_an_unknown_ending_is_refused_before_anything_is_written(town, tmp_path):
    with pytest.raises(OutputError, match=r"labels\.txt"):
        town.save(tmp_path / "scene.tif", tmp_path / "labels.txt")
    assert not list(tmp_path.iterdir())
