import gc
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from overflight.control.expansion import expand
from overflight.control.graph import Graph
from overflight.control.paths import Tokens, prefixes
from overflight.control.rewards import Referee
from overflight.control.scoring import PixelScorer, found_in, scorer_for
from overflight.evaluation.tally import Tally
from overflight.objects.candidates import Candidates
from overflight.operators import Colour, Labeling, Mask, Probability

BLIND = ("median_colour", "match_colours", "smooth_belief", "threshold", "opening", "fill_holes")


def run(block, graph, scorer, part=None, **options):
    return expand(
        graph, part or range(graph.count), Colour(block.lesson.patch.pixels), block.context, scorer, **options
    )


def alone(block, recipe):
    return Tokens(block.lesson.patch, block.context).labeling(recipe)


@pytest.mark.parametrize("reads_evidence", [False, True])
def test_pixel_tallies_are_those_of_each_sequence_by_itself_against_each_truth(block, reads_evidence):
    graph, (truth, core) = block.graph, (block.lesson.truth, block.lesson.core)
    graph = graph if reads_evidence else replace(graph, operators=BLIND)
    fatter = replace(truth, ids=cv2.dilate(truth.ids.astype(np.uint8), np.ones((5, 5))).astype(np.int32))
    rows, _ = run(block, graph, PixelScorer([Referee(each, core, True) for each in (truth, fatter)]))
    for number, row in enumerate(rows):
        found = alone(block, graph.recipe(number)).ids > 0
        assert row.tolist() == [n for t in (truth, fatter) for n in Tally.of_pixels(found, t.ids > 0, t.known, core)]
    assert len(np.unique(rows, axis=0)) > 50


def test_object_tallies_are_those_of_each_sequence_by_itself(block):
    referee = Referee(block.lesson.truth, block.lesson.core, False)
    rows, _ = run(block, block.graph, scorer_for(referee, block.context))
    for number, (row, found) in enumerate(zip(rows, found_in(rows), strict=True)):
        labeling = alone(block, block.graph.recipe(number))
        tally, expected = referee.by_objects(Candidates.of(labeling.ids, labeling.count))
        assert (tuple(row[:3]), np.flatnonzero(found).tolist()) == (tally, np.flatnonzero(expected).tolist())
    assert len(np.unique(rows, axis=0)) > 10


@pytest.mark.parametrize("by_pixels", [False, True])
@pytest.mark.parametrize("most_cost", [0, 25, 300])
def test_parts_give_the_rows_of_the_whole(block, by_pixels, most_cost):
    scorer = partial(scorer_for, Referee(block.lesson.truth, block.lesson.core, by_pixels), block.context)
    graph = replace(block.graph, depth=3 if most_cost == 0 else 4)
    parts = [run(block, graph, scorer(), part).rows for part in graph.parts(1, most_cost)]
    assert len(parts) > 2
    assert np.array_equal(np.concatenate(parts), run(block, graph, scorer()).rows)


def test_equal_tokens_are_expanded_once_and_last_thresholds_are_never_run(block):
    scorer = PixelScorer([Referee(block.lesson.truth, block.lesson.core, True)])
    assert run(block, Graph(("match_colours", "threshold"), 2, 11), scorer).executions == 2
    # On flat ground every threshold gives the empty mask or the full one, and opening changes neither.
    flat = Colour(np.full_like(block.lesson.patch.pixels, 70))
    graph = Graph(("match_colours", "threshold", "opening"), 5, 11)
    edges = [edge for edge in prefixes(map(graph.recipe, range(graph.count))) if edge[-1].operator != "submit"]
    assert len(edges) == 2 + 10 * 4
    assert expand(graph, range(graph.count), flat, block.context, scorer).executions <= 2 + 10 + 2 * 3


def test_only_the_tokens_of_one_path_are_alive(block):
    def alive():
        return sum(type(each) in (Colour, Probability, Mask, Labeling) for each in gc.get_objects())

    gc.collect()
    before, counts = alive(), []
    referee = Referee(block.lesson.truth, block.lesson.core, False)
    graph = replace(block.graph, operators=("match_colours", "threshold", "components", "drop_small"))
    run(block, graph, scorer_for(referee, block.context), report=lambda share: counts.append(alive() - before))
    assert len(counts) > 10
    assert max(counts) <= graph.depth + 1
