"""`overflight demo`: the whole job, on rendered scenes whose truth is exact."""

from __future__ import annotations

import filecmp
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import overflight
from overflight_dashboard.cli import reports
from overflight_dashboard.cli.progress import queued_runner
from overflight_dashboard.cli.serve import USUAL_PORT, Port, serve
from overflight_dashboard.cli.worker import Workers

if TYPE_CHECKING:
    from overflight.scenes import Scene

_STEPS = 1000  # less than the default, so that both models are ready within three minutes


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where everything goes.")] = Path("overflight-demo"),
    steps: Annotated[int, typer.Option(metavar="N", help="Of each network's training.")] = _STEPS,
    size: Annotated[int, typer.Option(min=256, max=4096, metavar="PX", help="The side of each scene.")] = 1024,
    workers: Workers = None,
    then_serve: Annotated[bool, typer.Option("--serve/--no-serve", help="Whether to end in the dashboard.")] = True,
    port: Port = USUAL_PORT,
) -> None:
    """Train, detect and evaluate on a rendered town and forest, and show them in the dashboard."""
    from overflight.scenes import render_forest, render_town
    from overflight_dashboard.samples import Sample, load_samples

    runner, summary, samples = queued_runner(workers), [], []
    for name, target, render, seeds in (
        ("town", "roofs", render_town, (3, 4, 5)),
        ("forest", "crowns", render_forest, (3, 4)),
    ):
        folder, model = out / name, out / name / f"{target}.model"
        typer.echo(f"\nRendering a {name}, and learning its {target}", err=True)
        _save(partial(render, size_px=size), name, seeds, folder / "train")
        _save(partial(render, size_px=size), name, (1, 2), folder / "unseen")
        overflight.train(folder / "train", folder / "train", target, model, steps=steps, runner=runner)
        overflight.detect(folder / "unseen", model, folder / "results", runner=runner)
        scores = overflight.evaluate(folder / "unseen", model, folder / "unseen", folder / "results", runner=runner)
        summary.append(f"{target.capitalize()} in unseen {name} scenes:{reports.of_scores(scores, by_pixels=False)}")
        summary += [f"  {file}" for file in scores.files if file.suffix == ".png"]
        samples.append(Sample(f"Demo {name}", target, folder / "train", folder / "unseen", model))
    typer.echo("\n".join(["", *summary, "", "Beside each picture lie the GeoPackage and the mask, ready for a GIS."]))
    typer.echo("\nLoading both into the dashboard", err=True)
    is_served = load_samples(samples, workers)
    if is_served:
        typer.echo("They are in the dashboard that is already running.")
    elif then_serve:
        serve(port, workers=workers)
    else:
        typer.echo("`overflight serve` shows them.")


def _save(render: Callable[[int], Scene], name: str, seeds: tuple[int, ...], folder: Path) -> None:
    from overflight.outputs import publish

    with TemporaryDirectory(prefix="overflight-") as drafts:
        for seed in seeds:
            render(seed).save(Path(drafts, f"{name}-{seed}.tif"), Path(drafts, f"{name}-{seed}.geojson"))
        # Files that are already right stay untouched, or an interrupted job would not know its inputs again.
        _, changed, absent = filecmp.cmpfiles(drafts, folder, [file.name for file in Path(drafts).iterdir()], False)
        publish(folder, {file: Path(drafts, file) for file in changed + absent})
