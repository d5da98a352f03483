"""Print the tables of docs/benchmarks.md: `make benchmarks`, or `make benchmarks ARGS="speed tiling"`."""

import argparse

from benchmarks import (
    accuracy,
    dashboard,
    expansion,
    faults,
    gigapixel,
    labeling,
    out_of_fold,
    partial,
    roofs,
    scaling,
    slots,
    speed,
    tiling,
)
from benchmarks.harness import SETS

_TABLES = {
    "accuracy": accuracy.run,
    "partial": partial.run,
    "speed": speed.run,
    "gigapixel": gigapixel.run,
    "tiling": tiling.run,
    "out-of-fold": out_of_fold.run,
    "expansion": expansion.run,
    "grouping": roofs.grouping,
    "heights": roofs.heights,
    "dashboard": dashboard.run,
    "labeling": labeling.run,
    "cold-start": labeling.cold_start,
    "scaling": scaling.run,
    "slots": slots.run,
    "faults": faults.run,
    "faults-s3": faults.in_a_bucket,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", help=f"any of {', '.join(_TABLES)}; by default all")
parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
arguments = parser.parse_args()
if unknown := set(arguments.tables) - set(_TABLES):
    parser.error(f"there is no table {', '.join(unknown)}")
for table in arguments.tables or _TABLES:
    print(f"\n## {table}\n")
    _TABLES[table](arguments.sets)
