"""`overflight explain`, `operators` and `study`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import overflight
from overflight.errors import InputError
from overflight_dashboard.cli import reports
from overflight_dashboard.cli.jobs import AsJson
from overflight_dashboard.cli.mapping import Resolution
from overflight_dashboard.cli.progress import queued_runner
from overflight_dashboard.cli.worker import Workers


def explain(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", show_default="here", help="Where the page goes.")] = None,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", show_default="a rendered scene", help="The image to picture.")
    ] = None,
    resolution: Resolution = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's graph, paths, Q-values and costs, with a picture of each step."""
    typer.echo(reports.of(overflight.explain(model, out, image=image, resolution=resolution), as_json))


def operators() -> None:
    """List the operators, with those that other packages add."""
    from overflight.operators.library import LIBRARY, refuse_broken_packages

    refuse_broken_packages()
    rows = [
        (name, " or ".join(kind.__name__ for kind in each.takes), each.gives.__name__, len(each.steps(1)), each.summary)
        for name, each in LIBRARY.items()
    ]
    typer.echo("\n".join(reports.table([("Operator", "From", "To", "Settings", "What it does"), *rows])))
    typer.echo("\n--operators also takes the sets standard (the target's own), classical (no network) and all.")


def study(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="label-noise, sun-angle, view-angle, policies, roof-classifiers, learning-curve, active-learning, "
            "agreement or cold-start.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for report.html and summary.json.")],
    labelled_set: Annotated[
        Path | None, typer.Option("--set", metavar="DIR", help="A folder with set.json, train/ and test/.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same report.")] = 0,
    forests: Annotated[int | None, typer.Option(metavar="N", show_default="5", help="How many to render.")] = None,
    towns: Annotated[
        int | None, typer.Option(metavar="N", show_default="4", help="How many to render, for the studies of roofs.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Polygons with a labeler and an answer; agreement only.")
    ] = None,
    images: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A file or folder that the --answers are about.")
    ] = None,
    resolution: Resolution = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", show_default="4; 6 for label-noise", help="As for `train`.")
    ] = None,
    operators: Annotated[str | None, typer.Option(metavar="NAMES", help="As for `train`; policies only.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="As for `train`, where a network is trained.")] = None,
    questions: Annotated[
        int | None, typer.Option(metavar="N", show_default="1000", help="How many to answer; cold-start only.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="That learned from every label; cold-start only.")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run one of the papers' experiments, or the labeling loop with a simulated labeler."""
    options = {"set": labelled_set, "forests": forests, "depth": depth, "operators": operators, "steps": steps}
    for_roofs = {"towns": towns, "answers": answers, "images": images or None, "resolution": resolution}
    given, runner = options | for_roofs | {"questions": questions, "model": model}, queued_runner(workers)
    if name.strip().lower().replace("_", "-") != "cold-start":
        studied = overflight.study(name, out, seed=seed, runner=runner, **given)
    else:
        from overflight_dashboard.cold_start.study import cold_start

        if unknown := {key for key, value in given.items() if value is not None} - {
            "set",
            "questions",
            "steps",
            "model",
        }:
            raise InputError(f"The study {name} takes no --{min(unknown)}.")
        if labelled_set is None:
            raise InputError(f"The study {name} needs --set DIR: a folder with set.json, train/ and test/.")
        say = partial(typer.echo, err=True)
        studied = cold_start(
            labelled_set,
            out,
            seed=seed,
            questions=questions,
            steps=steps,
            model=model,
            workers=workers,
            runner=runner,
            say=say,
        )
    typer.echo(reports.of(studied, as_json))
