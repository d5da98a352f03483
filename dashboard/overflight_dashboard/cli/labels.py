"""`overflight labels`: a project's labels, in and out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from overflight_dashboard.cli.mapping import AreaLayer, Classes, LabelledArea, LabelsCrs, Layers
from overflight_dashboard.cli.users import ProjectName

if TYPE_CHECKING:
    from overflight_workers.catalogue.tables import Project
    from overflight_workers.catalogue.workspace import Workspace

app = typer.Typer(help="Import and export the labels of a project in the dashboard.", no_args_is_help=True)


class Format(StrEnum):
    GPKG = "gpkg"
    GEOJSON = "geojson"
    FGB = "fgb"
    PARQUET = "parquet"
    SHP = "shp"
    CSV = "csv"


@contextmanager
def _opened(name: str) -> Iterator[tuple[Workspace, Project]]:
    from overflight_workers.catalogue import projects
    from overflight_workers.catalogue.workspace import open_workspace
    from overflight_workers.settings import Settings

    with open_workspace(Settings().site()) as workspace:
        with workspace.read() as record:
            project = projects.named(record, name)
        yield workspace, project


@app.command("import")
def import_labels(
    project: ProjectName,
    labels: Annotated[Path, typer.Argument(metavar="PATH", help="A label file, a folder of them, or a zip.")],
    classes: Classes = None,
    layers: Layers = None,
    labels_crs: LabelsCrs = None,
    area: LabelledArea = None,
    area_layer: AreaLayer = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop these images' earlier imported labels.")] = False,
) -> None:
    """Add labels to the project's images."""
    from overflight.labels.reading import LabelReading
    from overflight_workers.catalogue.imports import import_file

    reading = LabelReading(classes=classes, layers=layers, crs=labels_crs, area_layer=area_layer)
    remarks: list[str] = []
    with _opened(project) as (workspace, found):
        batch = import_file(
            workspace,
            found,
            None,
            labels,
            labels.absolute().name,
            area=area,
            replace=replace,
            reading=reading,
            remark=remarks.append,
        )
    repeats = f" {batch.repeats:,} were there already." if batch.repeats else ""
    typer.echo(f"Imported {batch.things:,} {batch.form} on {batch.images:,} image(s) into {found.name}.{repeats}")
    for sentence in remarks:
        typer.echo(sentence)


@app.command("export")
def export_labels(
    project: ProjectName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for one file an image.")],
    ending: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.GPKG,
) -> None:
    """Write the labels as files that a GIS, `labels import` and `train` read."""
    from overflight.outputs import publish
    from overflight_workers.catalogue import images, label_files

    with _opened(project) as (workspace, found), TemporaryDirectory(prefix="overflight-") as drafts:
        labelled = label_files.labelled(workspace, images.ready(workspace, found))
        label_files.write_files(workspace, found, labelled, Path(drafts), ending=ending)
        files = publish(out, {path.name: path for path in sorted(Path(drafts).iterdir())})
    typer.echo("\n".join(map(str, files)))
