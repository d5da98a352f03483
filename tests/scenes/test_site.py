from datetime import UTC, datetime

import pytest
import shapely
from pyproj import CRS
from rasterio.transform import array_bounds
from rasterio.warp import transform

from overflight.scenes.site import choose_site


def test_the_largest_scenes_of_different_seeds_and_kinds_do_not_overlap():
    seeds = [*range(70), 1000, 10_000, 100_000, 2**32]
    sites = [choose_site(kind, seed, 2048, 1.0) for kind in ("town", "forest") for seed in seeds]
    extents = [shapely.box(*array_bounds(2048, 2048, site.transform)) for site in sites]
    assert shapely.union_all(extents).area == pytest.approx(len(sites) * 2048**2)


@pytest.mark.parametrize("seed", [0, 31, 12_478])
def test_the_sun_belongs_to_the_place(seed):
    site = choose_site("forest", seed, 256, 0.15)
    (longitude,), (latitude,) = transform(site.crs, "EPSG:4326", [site.east_m], [site.north_m])
    assert shapely.contains_xy(shapely.box(*CRS(site.crs.to_epsg()).area_of_use.bounds), longitude, latitude)

    # At the June solstice the sun crosses Greenwich at 12:02, and four minutes earlier for each degree east.
    noon = datetime(2024, 6, 21, 11, round(62 - 4 * longitude), tzinfo=UTC)
    assert site.sun(noon).azimuth_deg == pytest.approx(180, abs=0.6)
    assert site.sun(noon).elevation_deg == pytest.approx(90 - latitude + 23.44, abs=0.1)
