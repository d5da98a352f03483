"""`overflight train`, `detect` and `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import overflight
from overflight_dashboard.cli import reports
from overflight_dashboard.cli.jobs import AsJson
from overflight_dashboard.cli.progress import queued_runner
from overflight_dashboard.cli.worker import Workers

Images = Annotated[list[Path], typer.Argument(metavar="IMAGES", help="GeoTIFF, JPEG or PNG files, or folders.")]
Labels = Annotated[
    Path, typer.Option(metavar="PATH", help="A GIS layer, COCO, VOC, YOLO, CSV or masks: a file, a folder or a zip.")
]
Model = Annotated[Path | None, typer.Option("--model", metavar="MODEL", help="A file that `train` wrote.")]
Unlearned = Annotated[str | None, typer.Option(metavar="roofs", help="What to find with no model, by rules.")]
Azimuth = Annotated[float | None, typer.Option(metavar="DEG", help="Clockwise from north, as seen from the ground.")]
Elevation = Annotated[float | None, typer.Option(metavar="DEG", help="Above the horizon.")]
OffNadir = Annotated[float | None, typer.Option(metavar="DEG", help="0 is straight down.")]
Time = Annotated[str | None, typer.Option(metavar="WHEN", help="For the sun, such as 2024-08-20T11:30+02:00.")]
LabelledArea = Annotated[Path | None, typer.Option(metavar="FILE", help="Polygons around the ground that is labelled.")]
Complete = Annotated[bool, typer.Option("--complete", help="Everything is labelled: the rest is background.")]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAMES", help="The labels that count: names, ids, #rrggbb, COLUMN=VALUE, or all."),
]
Layers = Annotated[list[str] | None, typer.Option("--layer", metavar="NAME", help="The layer of labels, or all.")]
LabelsCrs = Annotated[
    str | None,
    typer.Option(metavar="CRS", help="EPSG:N, pixels or map, if the labels name none or a wrong one."),
]
AreaLayer = Annotated[str | None, typer.Option(metavar="NAME", help="The layer of --area, if it has several.")]
Bands = Annotated[str | None, typer.Option(metavar="N,N,N", help="The bands to read, from 1, in the model's order.")]
NoData = Annotated[str | None, typer.Option(metavar="V|none", help="The value of missing ground, in every band.")]
Crs = Annotated[str | None, typer.Option(metavar="EPSG:N", help="For images with a world file but no CRS.")]
Mosaic = Annotated[bool, typer.Option("--mosaic", help="Treat images that touch as one image.")]
Resolution = Annotated[
    float | None, typer.Option(metavar="M", help="Metres a pixel, for images with no georeferencing.")
]


def _angles(*degrees: float | None) -> dict[str, float | None]:
    return dict(
        zip(("sun_azimuth_deg", "sun_elevation_deg", "off_nadir_deg", "view_azimuth_deg"), degrees, strict=True)
    )


def train(
    images: Images,
    labels: Labels,
    target: Annotated[str, typer.Option(metavar="roofs|crowns|cover", help="What the labels mark.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    classes: Classes = None,
    layers: Layers = None,
    labels_crs: LabelsCrs = None,
    area: LabelledArea = None,
    area_layer: AreaLayer = None,
    complete: Complete = False,
    resolution: Resolution = None,
    bands: Bands = None,
    nodata: NoData = None,
    crs: Crs = None,
    mosaic: Mosaic = False,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same model.")] = 0,
    steps: Annotated[
        int | None, typer.Option(metavar="N", show_default="by the amount of ground", help="The network's steps.")
    ] = None,
    policy: Annotated[
        str,
        typer.Option(metavar="NAME", help="How paths are chosen: static, best-first, least-commitment or per-object."),
    ] = "per-object",
    operators: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", show_default="standard", help="standard, classical, all, or operators, with commas."
        ),
    ] = None,
    depth: Annotated[int, typer.Option(metavar="N", help="The most operators in a sequence.")] = 4,
    price: Annotated[
        float | None, typer.Option(metavar="X", help="The reward that a CPU-second a megapixel is worth.")
    ] = None,
    approximator: Annotated[
        str, typer.Option(metavar="linear|snow", help="Of Q-values, for best-first and least-commitment.")
    ] = "linear",
    sun_azimuth: Azimuth = None,
    sun_elevation: Elevation = None,
    off_nadir: OffNadir = None,
    view_azimuth: Azimuth = None,
    time: Time = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Learn from labelled images, and write a model."""
    result = overflight.train(
        images,
        labels,
        target,
        out,
        area=area,
        label_reading=overflight.LabelReading(classes=classes, layers=layers, crs=labels_crs, area_layer=area_layer),
        complete=complete,
        resolution=resolution,
        image_reading=overflight.ImageReading(bands=bands, nodata=nodata, crs=crs, mosaic=mosaic),
        seed=seed,
        steps=steps,
        policy=policy,
        operators=operators or "standard",
        depth=depth,
        price=price,
        approximator=approximator,
        angles=_angles(sun_azimuth, sun_elevation, off_nadir, view_azimuth),
        time=time,
        runner=queued_runner(workers),
    )
    typer.echo(reports.of(result, as_json))


def detect(
    images: Images,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for each image's layer and mask.")],
    model: Model = None,
    target: Unlearned = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="NAME",
            show_default="gpkg",
            help="gpkg, geojson, shp, parquet, fgb, coco, csv, probability, and for roofs cityjson, gltf, wireframe. "
            "Several, with commas.",
        ),
    ] = None,
    area: Annotated[Path | None, typer.Option(metavar="FILE", help="Polygons around the ground to map.")] = None,
    area_layer: AreaLayer = None,
    resolution: Resolution = None,
    bands: Bands = None,
    nodata: NoData = None,
    crs: Crs = None,
    mosaic: Mosaic = False,
    tile_size: Annotated[
        int | None,
        typer.Option(metavar="PX", show_default="about 1750", help="Smaller tiles take less memory, more time."),
    ] = None,
    sun_azimuth: Azimuth = None,
    sun_elevation: Elevation = None,
    off_nadir: OffNadir = None,
    view_azimuth: Azimuth = None,
    time: Time = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Map images with a model, or find roofs with none."""
    result = overflight.detect(
        images,
        model,
        out,
        area=area,
        area_layer=area_layer,
        resolution=resolution,
        image_reading=overflight.ImageReading(bands=bands, nodata=nodata, crs=crs, mosaic=mosaic),
        target=target,
        tile_size=tile_size,
        formats=formats or "gpkg",
        angles=_angles(sun_azimuth, sun_elevation, off_nadir, view_azimuth),
        time=time,
        runner=queued_runner(workers),
    )
    typer.echo(reports.of(result, as_json))


def evaluate(
    images: Images,
    labels: Labels,
    model: Model = None,
    target: Unlearned = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for the scores and pictures.")] = None,
    classes: Classes = None,
    layers: Layers = None,
    labels_crs: LabelsCrs = None,
    area: LabelledArea = None,
    area_layer: AreaLayer = None,
    complete: Complete = False,
    resolution: Resolution = None,
    bands: Bands = None,
    nodata: NoData = None,
    crs: Crs = None,
    mosaic: Mosaic = False,
    sun_azimuth: Azimuth = None,
    sun_elevation: Elevation = None,
    off_nadir: OffNadir = None,
    view_azimuth: Azimuth = None,
    time: Time = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Score a model against labels, and draw its errors."""
    result = overflight.evaluate(
        images,
        model,
        labels,
        out,
        target=target,
        area=area,
        label_reading=overflight.LabelReading(classes=classes, layers=layers, crs=labels_crs, area_layer=area_layer),
        complete=complete,
        resolution=resolution,
        image_reading=overflight.ImageReading(bands=bands, nodata=nodata, crs=crs, mosaic=mosaic),
        angles=_angles(sun_azimuth, sun_elevation, off_nadir, view_azimuth),
        time=time,
        runner=queued_runner(workers),
    )
    typer.echo(reports.of(result, as_json))
