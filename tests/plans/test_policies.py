"""Training with no network, so that these can afford every policy."""

import json
import os
import re
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

import overflight
from material import few_blocks, iou, paint, read_layer, recorded_here, run, scatter, write_image, write_shapes
from overflight.api import training_job
from overflight.control.paths import Tokens, cost
from overflight.errors import InputError
from overflight.evaluation.tally import Tally
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.learning.about import Policy
from overflight.operators import Context
from overflight.operators.library import LIBRARY
from overflight.plans import ground, search, train, trial
from overflight.plans.loop import run_in_loop

SMALL = "match_colours,smooth_belief,threshold,opening"
QUICK = "match_colours,threshold"
BY_BRIGHTNESS = "brightness,ramp,threshold"


def day_and_dusk(shapes, shape, seed):
    """The right half is darker: its roofs are as bright as the left half's ground. No one threshold serves both."""
    roofs = burn(np.array(shapes, object), whole(shape)) > 0
    levels = 130 + 70 * roofs - 70 * (np.arange(shape[1]) >= shape[1] // 2)
    return (levels[..., None] + np.random.default_rng(seed).normal(0, 3, (*shape, 3))).astype(np.uint8)


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    folder, shape = tmp_path_factory.mktemp("halves"), (448, 448)
    made = {}
    for name, seed in (("taught", 1), ("unseen", 2)):
        shapes = scatter(shape, seed)
        made[name] = write_image(folder / f"{name}.tif", day_and_dusk(shapes, shape, seed))
        made[f"{name}_labels"] = write_shapes(folder / f"{name}.gpkg", shapes)
    return SimpleNamespace(**made, truth=np.array(shapes))


def evenly(folder, name, seed):
    """Each half as an image of its own, so that no cell holds both."""
    shapes = scatter((336, 336), seed)
    for side, cols in (("day", np.s_[:336]), ("dusk", np.s_[336:])):
        doubled = [*shapes, *(shapely.affinity.translate(each, 336) for each in shapes)]
        write_image(folder / name / f"{side}.tif", day_and_dusk(doubled, (336, 672), seed)[:, cols])
        write_shapes(folder / name / f"{side}.gpkg", shapes)
    return folder / name


@pytest.mark.parametrize("target", ["roofs", "cover"])
@pytest.mark.parametrize("policy", ["best-first", "least-commitment"])
def test_policies_that_choose_by_cell_map_both_lights_where_a_static_one_cannot(tmp_path, target, policy):
    taught, unseen = evenly(tmp_path, "taught", 1), evenly(tmp_path, "unseen", 2)
    trained = overflight.train(taught, taught, target, tmp_path / "m", policy=policy, operators=BY_BRIGHTNESS, depth=3)
    results = trained.about.training.search.policies
    assert results[Policy.STATIC].cross_validated.share + 0.1 < results[policy].cross_validated.share <= 1
    assert results[Policy.BEST_FIRST].cost <= results[Policy.LEAST_COMMITMENT].cost
    assert overflight.evaluate(unseen, trained.model, unseen).iou > 0.85


@pytest.mark.parametrize(("target", "policy"), [("roofs", "best-first"), ("cover", "least-commitment")])
def test_cells_do_not_move_with_the_size_of_tiles(halves, tmp_path, target, policy):
    model = tmp_path / "m"
    overflight.train(
        halves.taught, halves.taught_labels, target, model, policy=policy, operators=BY_BRIGHTNESS, depth=3
    )
    one, many = (
        read_layer(overflight.detect(halves.unseen, model, tmp_path, tile_size=size).images[0].files[0]).outlines
        for size in (None, 80)
    )
    assert len(one) == len(many) > 30
    assert iou(one[None], many[:, None]).max(axis=1).min() > 0.999


def test_a_static_model_has_one_path_and_drops_nothing(plain, tmp_path):
    about = overflight.train(plain.image, plain.labels, "roofs", tmp_path / "m", policy="static", operators=SMALL).about
    assert (len(about.paths), about.judge.threshold, about.approximator) == (1, 0, None)
    assert set(overflight.load_model(tmp_path / "m").fitted) == {"match_colours", "judge"}
    assert overflight.evaluate(plain.unseen, tmp_path / "m", plain.unseen_labels).f1 > 0.95


def test_a_price_on_time_buys_a_cheaper_path(plain, tmp_path):
    noisy = paint(plain.truth, (560, 672)) + np.random.default_rng(0).normal(0, 20, (560, 672, 3))
    image = write_image(tmp_path / "a.tif", noisy.clip(0, 255).astype(np.uint8))
    free, dear = (
        overflight.train(image, plain.unseen_labels, "cover", tmp_path / "m", operators=SMALL, price=price).about
        for price in (0, 100)
    )
    assert cost([dear.paths[0].steps]) < cost([free.paths[0].steps])
    assert dear.paths[0].reward < free.paths[0].reward


def test_a_whole_scene_is_balanced_once_so_that_a_darker_copy_maps_alike(plain, tmp_path):
    darker = write_image(tmp_path / "darker.tif", plain.pixels // 3)
    job = training_job(plain.unseen, plain.unseen_labels, "cover", tmp_path / "m", operators=f"{QUICK},balance")
    with run_in_loop(job) as done:
        model = overflight.load_model(train.deliver(job.spec, done).model)
        fitted, (best,) = model.fitted | trial.fitted_for(done, 0), model.about.paths
    assert overflight.evaluate(darker, tmp_path / "m", plain.unseen_labels).iou < 0.5
    balanced = best.model_copy(update={"steps": (LIBRARY["balance"].steps(1)[0], *best.steps)})
    replace(model, about=model.about.model_copy(update={"paths": (balanced,)}), fitted=fitted).save(tmp_path / "b")
    found = overflight.detect(darker, tmp_path / "b", tmp_path, tile_size=64).images[0]
    assert found.objects == len(plain.truth)


def test_q_values_equal_a_brute_force_search(halves, tmp_path):
    job = training_job(halves.taught, halves.taught_labels, "cover", tmp_path / "m", operators=SMALL, price=2)
    assert job.outlook == "Trying 110 sequences of up to 4 steps, made of 4 operators."
    with run_in_loop(job) as results:
        states = train.deliver(job.spec, results).about.training.search.states
        cut, graph, fitted = ground.ground_of(results), trial.trial_of(results).graph, trial.fitted_for(results, 0)
        lessons = [ground.lesson_of(results, cut, *block) for block in ground.split_of(results).training]
    earned = {}
    for recipe in map(graph.recipe, range(graph.count)):
        tallies = []
        for lesson in lessons:
            found = Tokens(lesson.patch, Context.of(lesson.patch, cut.resolution_m, fitted)).labeling(recipe).ids > 0
            tallies.append(Tally.of_pixels(found, lesson.truth.ids > 0, lesson.truth.known, lesson.core))
        earned[recipe] = Tally.total(tallies).iou
    assert len(states) >= 3
    for state in states:
        for step, q in state.q:
            through = [recipe for recipe in earned if recipe[: len(state.after) + 1] == (*state.after, step)]
            best = max(earned[recipe] - 0.002 * (cost([recipe]) - cost([state.after])) for recipe in through)
            assert q == pytest.approx(best, abs=1e-5)


def test_a_repeated_training_fits_and_expands_nothing_again_until_its_labels_change(halves, tmp_path, monkeypatch):
    calls, expand, fit = Counter(), search.expand, LIBRARY["match_colours"].fit
    monkeypatch.setattr(search, "expand", lambda *each: calls.update(["expand"]) or expand(*each))
    counted = replace(LIBRARY["match_colours"], fit=lambda course: calls.update(["fit"]) or fit(course))
    monkeypatch.setitem(LIBRARY, "match_colours", counted)

    def calls_for(labels, **options):
        calls.clear()
        overflight.train(halves.taught, labels, "roofs", tmp_path / "m", runner=recorded_here, **options)
        return dict(calls)

    operators = f"{QUICK},opening"
    first = calls_for(halves.taught_labels, operators=operators, depth=3)
    assert first["fit"] == 1 < first["expand"]
    assert calls_for(halves.taught_labels, operators=operators, depth=3, policy="static", price=3) == {}
    assert calls_for(halves.taught_labels, operators=operators, depth=4) == {"expand": first["expand"]}
    assert calls_for(halves.unseen_labels, operators=operators, depth=3) == first


def test_a_graph_too_dear_for_all_blocks_is_expanded_on_a_sample(plain, tmp_path):
    with few_blocks():
        training = overflight.train(plain.image, plain.labels, "roofs", tmp_path / "m", operators=QUICK).about.training
    assert 4 <= training.search.blocks <= 5 < training.blocks
    assert training.held_out.f1 > 0.9


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"policy": "greedy"}, "--policy is one of static, best-first, least-commitment, per-object, not 'greedy'"),
        ({"approximator": "oracle"}, "--approximator is one of linear, snow"),
        ({"price": -1}, "--price must be from 0"),
        ({"price": float("nan")}, "--price must be from 0"),
    ],
)
def test_bad_options_are_refused_before_any_work(plain, tmp_path, option, message):
    with pytest.raises(InputError, match=message):
        overflight.train(plain.image, plain.labels, "roofs", tmp_path / "m", runner=None, **option)


def test_the_manuals_own_operator_is_found_trained_and_needed(plain, tmp_path, run_here):
    manual = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    (source,), (project,) = (re.findall(rf"```{kind}\n(.*?)```", manual, re.DOTALL) for kind in ("python", "toml"))
    assert len((source + project).splitlines()) < 20
    ((group, entries),) = tomllib.loads(project)["project"]["entry-points"].items()
    ((name, place),) = entries.items()
    (tmp_path / f"{place.partition(':')[0]}.py").write_text(source)
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(f"[{group}]\n{name} = {place}\n")
    installed, model = os.environ | {"PYTHONPATH": str(tmp_path)}, tmp_path / "m"

    assert re.search(rf"^{name} +Colour +Grey", run("operators", env=installed).stdout, re.MULTILINE)
    options = "--target", "roofs", "--out", model, "--operators", f"{name},ramp,threshold", "--workers", 1, "--json"
    about = json.loads(run("train", plain.image, "--labels", plain.labels, *options, env=installed).stdout)["about"]
    assert about["paths"][0]["steps"][0][0] == name
    assert about["training"]["held_out"]["f1"] > 0.9
    refused = run_here("detect", plain.unseen, "--model", model, "--out", tmp_path / "maps")
    assert (refused.returncode, f"needs {name}" in refused.stderr) == (2, True)

    (tmp_path / f"{place.partition(':')[0]}.py").write_text("import absent_module")
    statuses = [run("explain", each, "--out", tmp_path, env=installed) for each in (plain.model, model)]
    assert [done.returncode for done in statuses] == [0, 2]
    assert "absent_module" in statuses[1].stderr
