"""Each kind of fault once, on a real cluster. `benchmarks/faults.py` is the long form, at random."""

from cluster.deployment import deployed
from cluster.faults import FAULTS, PAST_A_LEASE_S
from cluster.labeler import Labeler
from cluster.ordeal import Ordeal
from cluster.work import undisturbed
from serving import until

# The fault, the work that it strikes, and the length of its outage. One run of each work has room for all.
_SCRIPT = (
    ("duplicate messages", "training"),
    ("kill a child", "training"),
    ("restart Redis empty", "training"),
    ("fill the disk", "training", 2),
    ("cut a worker off", "training"),
    ("kill the dashboard", "training"),
    ("freeze a worker", "detection"),
    ("kill a worker", "command line"),
    ("restart PostgreSQL", "command line", PAST_A_LEASE_S),
)


def test_faults_change_no_result_lose_no_label_and_use_up_no_tries(tmp_path):
    with deployed(tmp_path, workers=2) as cluster:
        ordeal = Ordeal(cluster, undisturbed(cluster, towns=1, side_px=384))
        with Labeler(cluster) as labeler:
            for line in _SCRIPT:
                until(lambda: ordeal.strike(*line).is_hit)  # noqa: B023 (called at once)
            ordeal.see_out("detection")
        losses = ordeal.losses(labeler)
    assert {check: found for check, found in losses.items() if found} == {}
    assert labeler.acknowledged
    assert {blow.fault for blow in ordeal.blows if blow.is_hit} == set(FAULTS)
