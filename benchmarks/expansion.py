"""Expanding the studies' classical library on one rendered view, against running each sequence by itself."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.harness import header, row
from overflight.control.expansion import expand
from overflight.control.graph import Graph
from overflight.control.paths import Tokens
from overflight.control.rewards import Referee
from overflight.control.scoring import PixelScorer, Rows
from overflight.operators import Colour, Context, Course, Labeling, Mask
from overflight.operators.submit import SUBMIT
from overflight.operators.tokens import Token
from overflight.studies.forests import CLASSICAL, CROWN_M, NURSERY, RESOLUTION_M, View, rendered


def run(names: Sequence[str]) -> None:
    cv2.setNumThreads(1)
    graph, lesson = Graph(CLASSICAL, 4, CROWN_M), rendered(0, View(1))
    course = Course([rendered(0, NURSERY)], False, 0, 0, Path(), lambda share: None, RESOLUTION_M)
    context = Context.of(lesson.patch, RESOLUTION_M, {each.name: each.fit(course) for each in graph.used if each.fit})
    image, scorer = Colour(lesson.patch.pixels), PixelScorer([Referee(lesson.truth, lesson.core, True)])

    def each_alone() -> tuple[Rows, int]:
        recipes = [graph.recipe(number) for number in range(graph.count)]
        rows = [scorer.row(Tokens(lesson.patch, context).hypothesis(recipe)) for recipe in recipes]
        return np.array(rows), sum(len(recipe) - 1 for recipe in recipes)

    def sharing_prefixes() -> tuple[Rows, int]:
        rows, executions = [], 0

        def descend(token: Token, left: int) -> None:
            nonlocal executions
            for branch in graph.branches[type(token), left]:
                if branch.step is not SUBMIT:
                    executions += 1
                    descend(branch.operator.run(token, context, branch.step), left - 1)
                elif isinstance(token, Mask | Labeling):
                    rows.append(scorer.row(token))

        descend(image, graph.depth)
        return np.array(rows), executions

    def expansion() -> tuple[Rows, int]:
        return expand(graph, range(graph.count), image, context, scorer)

    expected, _ = expansion()  # also loads the compiled loops
    header(f"{graph.count:,} sequences", "Executions", "CPU, s", "Speed", "Same rewards")
    slowest_s = 0.0
    for name, way in (("each by itself", each_alone), ("prefixes shared", sharing_prefixes), ("expansion", expansion)):
        times_s = []
        for _ in range(3):
            began = time.process_time()
            rows, executions = way()
            times_s.append(time.process_time() - began)
        spent_s = median(times_s)
        slowest_s = slowest_s or spent_s
        row(name, f"{executions:,}", f"{spent_s:.2f}", f"{slowest_s / spent_s:.1f}", np.array_equal(rows, expected))
