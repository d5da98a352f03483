"""Random faults on a real cluster, while it detects, expands, trains and saves labels. It needs root."""

import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from statistics import median

from benchmarks.harness import WORK, header, row
from cluster.deployment import deployed
from cluster.faults import FAULTS, PAST_A_LEASE_S
from cluster.labeler import Labeler
from cluster.ordeal import Ordeal
from cluster.work import undisturbed

_OUTAGES_S = (1, 1, 2, 3, PAST_A_LEASE_S)
_LONGEST_CALM_S = 1.5


def run(
    names: Sequence[str], faults: int = 50, seed: int = 0, network_steps: int = 200, in_bucket: bool = False
) -> None:
    rng, folder, began = random.Random(seed), WORK / "faults", time.monotonic()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    kinds = (list(FAULTS) * faults)[:faults]
    rng.shuffle(kinds)
    with deployed(folder, workers=3, in_bucket=in_bucket) as cluster:
        works = undisturbed(cluster, towns=3, side_px=768, network_steps=network_steps)
        ordeal = Ordeal(cluster, works)
        with Labeler(cluster) as labeler:
            for kind in kinds:
                work = rng.choice(list(works))
                works[work].keep_going()
                time.sleep(rng.uniform(0, _LONGEST_CALM_S))
                blow = ordeal.strike(kind, work, rng.choice(_OUTAGES_S))
                print(f"{len(ordeal.blows)}: {kind}, in {work}, {blow.claim.stage}", file=sys.stderr)
            ordeal.see_out("detection")
        losses = ordeal.losses(labeler)

    header("Fault", "Made", "Hit running work", "Unit runs again after, s: median", "Slowest")
    for kind in (*FAULTS, "All"):
        blows = [blow for blow in ordeal.blows if kind in (blow.fault, "All")]
        resumes_s = [blow.resume_s for blow in blows if blow.resume_s is not None]
        times = [f"{pick(resumes_s):.1f}" if resumes_s else "" for pick in (median, max)]
        row(kind, len(blows), sum(blow.is_hit for blow in blows), *times)
    print()
    header("Afterwards", "Count")
    row("Jobs compared with an undisturbed run", sum(len(work.jobs) - 1 for work in works.values()))
    row("Labels acknowledged", len(labeler.acknowledged))
    for check, found in losses.items():
        row(check, len(found))
    stages = Counter(blow.claim.stage for blow in ordeal.blows if blow.is_hit)
    print(f"\nStages hit: {_listed(stages)}. Saves sent again: {_listed(labeler.setbacks)}.")
    print(f"It took {time.monotonic() - began:.0f} s.")
    if any(losses.values()):
        raise SystemExit(f"{losses}\nThe logs are in {folder}.")


def in_a_bucket(names: Sequence[str]) -> None:
    run(names, faults=2 * len(FAULTS), in_bucket=True)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())
