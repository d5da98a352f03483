"""CityJSON and glTF, read back."""

import json
import sys
import zipfile
from collections import Counter
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import shapely
import trimesh
from affine import Affine
from pyproj import Geod

from material import need
from overflight.imagery.angles import Angles
from overflight.imagery.ground import reproject
from overflight.roofs.buildings.cityjson import write_cityjson
from overflight.roofs.buildings.gltf import write_glb
from overflight.roofs.buildings.prisms import Buildings, footprints_of

UTM, CORNER = "EPSG:32610", (525_000, 4_255_000)
COURT = shapely.box(20, 0, 40, 20).difference(shapely.box(25, 5, 35, 15))
PAIR = shapely.MultiPolygon([shapely.box(50, 0, 55, 10), shapely.box(60, 0, 65, 10, ccw=False)])
PINCHED = shapely.Polygon(shapely.box(70, 0, 80, 10).exterior, [[(70, 5), (75, 3), (75, 7)]])
FOOTPRINTS = np.array([shapely.box(0, 0, 10, 20), COURT, PAIR, PINCHED, shapely.box(90, 0, 94, 5), shapely.Polygon()])
HEIGHTS_M = np.array([5, 10, 3, 2, np.nan, 4])
VOLUMES_M3 = [1000, 3000, 150, 150, 180]


def batches(crs=UTM):
    footprints = shapely.transform(FOOTPRINTS, lambda xy: reproject(xy + CORNER, UTM, crs))
    for part in (slice(0), slice(2), slice(2, None)):
        yield Buildings(footprints[part], HEIGHTS_M[part], {"score": np.arange(6)[part] / 10})


@pytest.fixture
def city(tmp_path):
    def written(buildings, crs, **options):
        write_cityjson(buildings, crs, tmp_path / "town.city.json", **options)
        return json.loads((tmp_path / "town.city.json").read_text(), parse_constant=pytest.fail)

    return written


@pytest.fixture(scope="module")
def schema():
    """The official schema, out of the official validator. That has no build for Linux, so it is read and not run."""
    folder = Path(sys.prefix, "share", "cityjson")
    wheel = next(folder.glob("cjvalpy-*.whl"), None)
    need(wheel, f"the wheel of cjvalpy that `make test` puts in {folder}")
    with zipfile.ZipFile(wheel) as archive:
        text = b"".join(map(archive.read, archive.namelist())).decode("latin-1")
    start = text.rindex("{", 0, text.index('"$id":"https://www.cityjson.org/schemas/2.0.0/cityjson.schema.json"'))
    return jsonschema.Draft7Validator(json.JSONDecoder().raw_decode(text, start)[0])


def volumes_m3(document):
    """Of every solid, by the divergence theorem, once it is known to be closed."""
    vertices = np.array(document["vertices"]) * document["transform"]["scale"]
    shapes = [shape for each in document["CityObjects"].values() for shape in each.get("geometry", [])]
    for (shell,) in (shape["boundaries"] for shape in shapes if shape["type"] == "Solid"):
        rings = [ring for surface in shell for ring in surface]
        edges = [(ring[side - 1], ring[side]) for ring in rings for side in range(len(ring))]
        places = Counter((tuple(vertices[start]), tuple(vertices[end])) for start, end in edges)
        assert all(count == 1 == places[end, start] for (start, end), count in places.items())
        fans = [vertices[[ring[0], ring[k - 1], ring[k]]] for ring in rings for k in range(2, len(ring))]
        yield np.linalg.det(fans).sum() / 6


def test_cityjson_passes_the_official_schema(city, schema):
    document = city(batches(), UTM)
    for each in (document, city(batches(), None), city([], UTM)):
        schema.validate(each)
    document["CityObjects"]["building-1"]["geometry"][0]["type"] = "MultiSolid"
    assert not schema.is_valid(document)


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857", "EPSG:2226"])
def test_solids_are_closed_and_have_their_true_volume_and_place(city, crs):
    document = city(batches(crs), crs)
    assert list(volumes_m3(document)) == pytest.approx(VOLUMES_M3, rel=0.003)
    assert document["metadata"]["referenceSystem"].endswith("/32610")
    assert document["transform"]["translate"] == [CORNER[0] + 5, CORNER[1] + 10, 0]


def test_a_true_national_grid_is_kept_and_the_south_has_its_own_zones(city):
    for crs, epsg, place in (("EPSG:28992", 28992, (85_000, 446_000)), ("EPSG:4326", 32756, (151.2, -33.9))):
        footprint = shapely.Point(place).buffer(1e-4 if epsg == 32756 else 10)
        document = city([Buildings(np.array([footprint]), np.ones(1))], crs)
        assert document["metadata"]["referenceSystem"].endswith(f"/{epsg}")
    assert next(volumes_m3(document)) == pytest.approx(
        abs(Geod(ellps="WGS84").geometry_area_perimeter(footprint)[0]), rel=0.002
    )


def test_pixels_with_no_crs_become_metres(city):
    document = city([Buildings(FOOTPRINTS, HEIGHTS_M)], None, to_metres=Affine.scale(0.5, -0.5))
    assert list(volumes_m3(document)) == pytest.approx(np.array(VOLUMES_M3) / 4, rel=0.004)
    assert "referenceSystem" not in document["metadata"]


def test_parts_attributes_and_missing_heights(city):
    found = city(batches(), UTM)["CityObjects"]
    assert found["building-2"]["attributes"] == {"height_m": 10, "score": 0.1}
    assert [found[child]["parents"] for child in found["building-3"]["children"]] == [["building-3"]] * 2
    assert found["building-5"]["attributes"] == {"score": 0.4}
    assert found["building-5"]["geometry"][0]["lod"] == "0"


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
def test_gltf_is_watertight_with_y_up_and_north_away(tmp_path, crs):
    write_glb(batches(crs), crs, tmp_path / "town.glb")
    scene = trimesh.load_scene(tmp_path / "town.glb")
    meshes = {mesh.visual.material.name: mesh.triangles for mesh in scene.geometry.values()}
    solid = trimesh.Trimesh(**trimesh.triangles.to_kwargs(np.vstack([meshes["roofs"], meshes["walls"]])))
    assert solid.is_volume
    assert solid.volume == pytest.approx(sum(VOLUMES_M3), rel=0.001)
    assert scene.metadata["crs"] == UTM
    origin = scene.metadata["origin_east_m"] - CORNER[0], 0, CORNER[1] - scene.metadata["origin_north_m"]
    assert solid.bounds + origin == pytest.approx(np.array([[0, 0, -20], [80, 10, 0]]), abs=0.01)
    assert trimesh.triangles.cross(meshes["no height"]).sum(axis=0) / 2 == pytest.approx([0, 20, 0], abs=0.01)
    assert not meshes["no height"][..., 1].any()


def test_an_empty_gltf_can_be_read(tmp_path):
    write_glb([], UTM, tmp_path / "town.glb")
    assert trimesh.load_scene(tmp_path / "town.glb").is_empty


def test_a_footprint_lies_towards_the_camera():
    roofs = np.array([shapely.box(0, 0, 10, 10)] * 2)
    feet = footprints_of(roofs, np.array([4, np.nan]), Angles(off_nadir_deg=45, view_azimuth_deg=180), 0.5)
    assert shapely.bounds(feet) == pytest.approx(np.array([[0, 8, 10, 18], [0, 0, 10, 10]]))
