"""The classifiers as the studies enter them: each with the features that it may see."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from overflight.evaluation.roc import Ranking
from overflight.learning.classifiers import classifier_named
from overflight.learning.classifiers.interface import Classifier
from overflight.roofs.evidence import EVIDENCE
from overflight.roofs.features import ROOF_FEATURES
from overflight.roofs.plane import Floats, Indexes, Mask
from overflight.studies.roofs.table import Table

_SIGHTS = {
    "nine": "the nine",
    "all": f"all {len(ROOF_FEATURES)} of the grouping",
    "pooled": "all, and the network's maps",
}
MOST_NEIGHBOURS = 5000


class Entrant(NamedTuple):
    classifier: str
    sight: str = "nine"
    most_labels: int | None = None  # it learns from an even sample of any more

    @property
    def sees(self) -> str:
        return _SIGHTS[self.sight]

    def features(self, table: Table, rows: Indexes) -> Floats:
        columns = slice(len(EVIDENCE) if self.sight == "nine" else None)
        return np.asarray(table.column("pooled" if self.sight == "pooled" else "features")[rows, columns], np.float64)

    def taught(self, table: Table, rows: Indexes, is_roof: Mask) -> Classifier:
        """`is_roof` has a label for every row of the table."""
        if self.most_labels and len(rows) > self.most_labels:
            rows = rows[np.linspace(0, len(rows) - 1, self.most_labels).astype(int)]
        return classifier_named(self.classifier).fit(self.features(table, rows), is_roof[rows])

    def scores(self, table: Table, learn: Indexes, scored: Indexes, is_roof: Mask) -> Floats:
        return self.taught(table, learn, is_roof).decision_function(self.features(table, scored))


PLAIN = "default-without-network"
ENTRANTS = {
    "handcrafted": Entrant("handcrafted"),
    "naive-bayes": Entrant("naive-bayes"),
    "kernel": Entrant("kernel"),
    "discretised": Entrant("discretised"),
    "forward-selection": Entrant("forward-selection"),
    "decision-tree": Entrant("decision-tree"),
    "nearest-neighbour": Entrant("nearest-neighbour", most_labels=MOST_NEIGHBOURS),
    "default-on-nine": Entrant("default"),
    "naive-bayes-on-all": Entrant("naive-bayes", "all"),
    "boosted": Entrant("boosted", "all"),
    PLAIN: Entrant("default", "all"),
    "default": Entrant("default", "pooled"),
}

# The last axis of measurements: ROC area, average precision, and then the ROC curve.
AREA, PRECISION, CURVE = 0, 1, slice(2, None)
MEASURES = {"auc": "ROC area", "average_precision": "Average precision"}


def measured(is_roof: Mask, scores: Floats) -> Floats:
    ranking = Ranking(is_roof, scores)
    return np.concatenate([ranking.measures(), ranking.curve()])


def tried(names: Iterable[str], table: Table, learn: Indexes, scored: Indexes, is_roof: Mask) -> Floats:
    """(entrants, measurements)"""
    return np.array([measured(is_roof[scored], ENTRANTS[name].scores(table, learn, scored, is_roof)) for name in names])
