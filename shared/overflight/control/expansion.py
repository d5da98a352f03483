"""Offline expansion: run every sequence on labelled ground, and note what each one earns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from overflight.control.graph import Graph
from overflight.control.scoring import PixelScorer, Rows, Scorer
from overflight.operators.contract import Context
from overflight.operators.submit import SUBMIT
from overflight.operators.thresholds import cut_at, threshold
from overflight.operators.tokens import Colour, Hypothesis, Labeling, Mask, Probability, Token


class Expanded(NamedTuple):
    rows: Rows  # the scorer's, for each sequence
    executions: int  # of operators


def expand(
    graph: Graph,
    part: range,
    image: Colour,
    context: Context,
    scorer: Scorer,
    report: Callable[[float], None] = lambda share: None,
) -> Expanded:
    """Score the sequences of `part`, depth first, so that only the tokens of one path are in memory.

    A prefix runs once. A token that equals an earlier one, with as many steps left, takes that one's rows. Where
    pixels are scored, thresholds that end a path are never run: one histogram gives the tallies of them all.
    """
    rows, executions = np.empty((len(part), scorer.width), np.int32), 0
    first_rows: dict[tuple[int, bytes], int] = {}
    keeps_evidence = any(operator.reads_evidence for operator in graph.used)

    def descend(token: Token, left: int, start: int, size: int) -> None:
        nonlocal executions
        if left and start >= 0 and start + size <= len(rows):
            evidence = token.evidence.digest if keeps_evidence and isinstance(token, Mask | Labeling) else b""
            earlier = first_rows.setdefault((left, token.digest + evidence), start)
            if earlier != start:
                rows[start : start + size] = rows[earlier : earlier + size]
                return
            report(start / len(rows))
        by_cut = None
        for _, step, operator, first, below in graph.branches[type(token), left]:
            row = start + first
            if row + below <= 0 or row >= len(rows):
                continue
            if step is SUBMIT:
                assert isinstance(token, Hypothesis)
                rows[row] = scorer.row(token)
            elif operator is threshold and below == 1 and isinstance(scorer, PixelScorer):
                assert isinstance(token, Probability)
                by_cut = scorer.rows_by_cut(token.inside) if by_cut is None else by_cut
                rows[row] = by_cut[cut_at(step.settings[0][1])]
            else:
                executions += 1
                descend(operator.run(token, context, step), left - 1, row, below)

    descend(image, graph.depth, -part.start, graph.count)
    return Expanded(rows, executions)
