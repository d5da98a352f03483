"""What a model does, and why: its graph, its paths, their Q-values and costs, and a picture of each step."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from overflight.control.paths import Tokens, cost, last_cost, prefixes
from overflight.errors import InputError, ModelError
from overflight.files import Data
from overflight.given import Place, fit_for, rasters_at
from overflight.imagery.angles import Angles
from overflight.imagery.pixels import Patch, quantiles_of, read
from overflight.imagery.tiles import Window, whole
from overflight.learning.about import About, Policy, Search
from overflight.learning.model import Model, load_model
from overflight.operators.contract import Context, Recipe
from overflight.operators.library import LIBRARY
from overflight.operators.tokens import Colour
from overflight.outputs import publish, refuse_to_replace
from overflight.plans.inputs import made_ready
from overflight.reports import pictures
from overflight.reports.page import Node, Page

_SIDE_PX = 256
_ALTERNATIVES = 4
_POLICIES = {
    Policy.STATIC: "It runs one path everywhere, and submits all that it finds.",
    Policy.BEST_FIRST: "In each cell of ground it runs the most promising step, and backtracks if that disappoints.",
    Policy.LEAST_COMMITMENT: "It runs every path, and in each cell of ground submits the most promising one.",
    Policy.PER_OBJECT: "It runs every path, and a judge picks among all their objects.",
}


class ExplainedStep(Data):
    step: str
    q: float
    cost: float  # nominal milliseconds a megapixel


class ExplainedPath(Data):
    steps: list[ExplainedStep]
    reward: float
    cost: float


class Explained(Data):
    about: About
    paths: list[ExplainedPath]
    cost: float  # of all the paths, with each shared step paid once
    pictured: str
    report: Path


class GraphNode(Data):
    """The image, which has no parent, or a step of a kept path."""

    id: int
    parent: int | None
    operator: str
    settings: str
    summary: str
    gives: str  # the name of a token
    q: float | None  # None for a model that was not trained
    cost: float  # nominal milliseconds a megapixel
    is_best: bool  # whether it lies on the best path
    reward: float | None  # of the path that ends here
    alternatives: list[tuple[str, float]]  # the best other steps from the same parent, with their Q-values


def _q_values(model: Model) -> dict[Recipe, float]:
    states = model.about.training.search.states if model.about.training else ()
    return {(*state.after, step): value for state in states for step, value in state.q}


def graph_of(model: Model) -> list[GraphNode]:
    """The tree that the kept paths form, depth first and with the best path first. A node's id is its place."""
    q, edges = _q_values(model), prefixes(model.recipes)
    rewards = {path.steps: path.reward for path in model.about.paths} if q else {}
    nodes = [
        GraphNode(
            id=0,
            parent=None,
            operator="image",
            settings="",
            summary=f"The image, at {model.about.resolution_m:g} m a pixel.",
            gives=Colour.__name__,
            q=max((value for edge, value in q.items() if len(edge) == 1), default=None),
            cost=0,
            is_best=True,
            reward=None,
            alternatives=[],
        )
    ]

    def grow(state: Recipe, parent: int) -> None:
        ranked = sorted((edge for edge in q if edge[:-1] == state), key=lambda edge: -q[edge])
        for edge in (edge for edge in edges if edge[:-1] == state):
            operator = LIBRARY[edge[-1].operator]
            node = GraphNode(
                id=len(nodes),
                parent=parent,
                operator=operator.name,
                settings=", ".join(f"{name}={value:g}" for name, value in edge[-1].settings),
                summary=operator.summary,
                gives=operator.gives.__name__,
                q=q.get(edge),
                cost=last_cost(edge),
                is_best=edge == model.recipes[0][: len(edge)],
                reward=rewards.get(edge),
                alternatives=[(str(other[-1]), q[other]) for other in ranked if other != edge][:_ALTERNATIVES],
            )
            nodes.append(node)
            grow(edge, node.id)

    grow((), 0)
    return nodes


def explain(
    model: Place, out: Place | None = None, *, image: Place | None = None, resolution: float | None = None
) -> Explained:
    """Write `<model's stem>.explained.html` in `out`, by default the current folder.

    A model holds no pixels, so the pictures are of the middle of `image` or, without one, of a rendered scene.
    """
    if out is not None and Path(out).suffix.lower() == ".html" and not Path(out).is_dir():
        raise InputError(f"--out names a folder, not a file such as {out}. The page is named after the model.")
    loaded, folder = load_model(model), Path(out or ".").absolute()
    if loaded.about.training is None:
        raise ModelError(f"{model} holds no record of its training, so there is nothing to explain.")
    name, search = f"{Path(model).stem}.explained.html", loaded.about.training.search
    if not search.states:
        raise ModelError(
            f"{model} comes from a round of labeling, which runs fixed paths and has no search to explain."
        )
    refuse_to_replace(folder, [name])
    q = _q_values(loaded)
    paths = [
        ExplainedPath(
            steps=[ExplainedStep(step=str(e[-1]), q=q[e], cost=last_cost(e)) for e in prefixes([path.steps])],
            reward=path.reward,
            cost=cost([path.steps]),
        )
        for path in loaded.about.paths
    ]
    with TemporaryDirectory(prefix="overflight-") as drafts:
        patch, pictured = _rendered(loaded) if image is None else _middle_of(image, model, resolution, Path(drafts))
        page = Page(f"What {Path(model).name} does")
        _describe_graph(page, loaded, search)
        _describe_paths(page, loaded)
        _picture_paths(page, loaded, paths, patch, pictured)
        page.save(Path(drafts, "page"))
        (report,) = publish(folder, {name: Path(drafts, "page")})
    return Explained(about=loaded.about, paths=paths, cost=cost(loaded.recipes), pictured=pictured, report=report)


def _rendered(model: Model) -> tuple[Patch, str]:
    from overflight.scenes import render_forest, render_town

    kind, render = ("forest", render_forest) if model.target.is_round else ("town", render_town)
    scene = render(1, _SIDE_PX, float(np.clip(model.about.resolution_m, 0.1, 1)))
    red, green, _ = np.moveaxis(scene.pixels.astype(int), 2, 0)
    infrared = (green + 4 * (green - red)).clip(0, 255).astype(np.uint8)  # bright on leaves, as the real one is
    pixels = np.dstack([scene.pixels, *[infrared] * model.about.bands])[..., : model.about.bands].copy()
    sun = Angles(sun_azimuth_deg=scene.sun.azimuth_deg, sun_elevation_deg=scene.sun.elevation_deg)
    patch = Patch(pixels, np.ones(pixels.shape[:2], bool), quantiles_of(pixels.reshape(-1, pixels.shape[2])), sun)
    made_up = " with made-up infrared" * (model.about.bands > 3)
    return patch, f"a rendered {kind}{made_up}, which the model did not learn from (--image FILE pictures your own)"


def _middle_of(image: Place, model: Place, resolution_m: float | None, folder: Path) -> tuple[Patch, str]:
    if Path(image).is_dir():
        raise InputError(f"--image names one file, but {image} is a folder.")
    about, ((raster,), _) = (
        load_model(model).about,
        fit_for(load_model(model), str(model), rasters_at(image, resolution_m)),
    )
    grid = made_ready(raster, folder).stretched_like(about.stretch, about.levels).grid(about.resolution_m)
    row, col = (side // 2 for side in grid.shape)
    return read(grid, Window(row, col, row, col).grown(_SIDE_PX // 2).clipped(whole(grid.shape))), raster.name


def _describe_graph(page: Page, model: Model, search: Search) -> None:
    about = model.about
    reward = "pixel IoU" if about.is_scored_by_pixels else "object F1"
    page.text(
        f"It maps {about.target} at {about.resolution_m:g} m a pixel, by the policy {about.policy}. "
        f"{_POLICIES[about.policy]}"
    )
    page.heading("The graph")
    price = f", less {search.price:g} for each nominal CPU-second a megapixel" if search.price else ""
    page.text(
        f"Training tried all {search.sequences:,} sequences of up to {search.depth} of these operators on "
        f"{search.blocks} blocks, in {search.executions:,} executions. The reward was {reward}{price}."
    )
    edges: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in search.operators:
        operator = LIBRARY.get(name)  # one that no kept path uses need not be installed
        edges[(operator.takes[0].__name__, operator.gives.__name__) if operator else ("?", "?")].append(name)
    page.table(("From", "To", "Operators"), [(*kinds, ", ".join(names)) for kinds, names in edges.items()])
    page.table(
        ("Policy", "Cross-validated", "Optimum there", "Held out", "Held-out optimum", "ms a megapixel"),
        [
            (
                policy,
                *(
                    getattr(s, part, None)
                    for s in (each.cross_validated, each.held_out)
                    for part in ("reward", "optimum")
                ),
                None if each.cost is None else round(each.cost),
            )
            for policy, each in search.policies.items()
        ],
    )
    page.text("Cross-validation covers the choice of paths. The operators saw those blocks, but not the held-out ones.")


def _describe_paths(page: Page, model: Model) -> None:
    page.heading("The chosen paths")
    page.text(
        "Q is the most that any sequence earned on the training blocks after taking that step, so it can be above "
        f"the path's own reward. Costs are nominal milliseconds a megapixel: {cost(model.recipes):g} for all paths, "
        "with shared steps paid once. The best path is blue."
    )
    steps, drawn = graph_of(model)[1:], [Node(["image"], None, 0, 0, True)]
    for step in steps:
        lines = [step.operator, step.settings, f"Q {step.q:.3f}, cost {step.cost:g}"]
        row = drawn[-1].row + (step.parent != step.id - 1)
        drawn.append(Node(lines, step.parent, drawn[step.parent or 0].column + 1, row, step.is_best))
    page.tree(drawn)
    page.text("At each step of the best path, these were the next best actions.")
    page.table(
        ("Step", "What it does", "Q", "Others, with their Q"),
        [
            (step, node.summary, node.q, "; ".join(f"{other} {q:.3f}" for other, q in node.alternatives))
            for step, node in zip(model.recipes[0], steps, strict=False)
        ],
    )


def _picture_paths(page: Page, model: Model, paths: list[ExplainedPath], patch: Patch, pictured: str) -> None:
    page.heading("Each step")
    page.text(f"The pictures are of {pictured}. Beliefs are brighter where they are higher, and objects are coloured.")
    tokens = Tokens(patch, Context.of(patch, model.about.resolution_m, model.fitted))
    for number, (recipe, path) in enumerate(zip(model.recipes, paths, strict=True), 1):
        page.text(f"Path {number}: reward {path.reward:.3f} by itself, cost {path.cost:g}.")
        captions = ["image", *(f"{step.step.replace('(', ' (')}\nQ {step.q:.3f}" for step in path.steps)]
        made = (pictures.of_token(tokens.after(recipe[:end]), tokens.image) for end in range(len(recipe) + 1))
        page.strip(zip(made, captions, strict=True))
