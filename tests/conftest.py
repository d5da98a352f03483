import gc
import os
import signal
import tempfile

import pytest

# Long files start first, so that the processes end together. The workers' tests need neither Numba nor `plain`:
# they keep the other processes busy while one compiles and trains for all.
_FIRST = (
    "tests/cli/test_mapping.py",
    "tests/workers/",
    "tests/operators/test_every_operator.py",
    "tests/cluster/",
    "tests/cli/test_demo.py",
    "tests/browser/",
    "tests/web/",
    "tests/operations/",
    "tests/plans/test_roofs.py",
    "tests/test_installation.py",
    "tests/test_docs.py",
    "tests/plans/test_policies.py",
    "tests/plans/test_real_imagery.py",
    "tests/studies/",
    "tests/plans/",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, _FIRST), True].index(True))
    gc.freeze()  # or every full collection would walk all the libraries


def pytest_configure(config):
    """Spares the run's many processes from repeating each other's work. They inherit the environment."""
    os.nice(19)  # the dashboard's workers lower their own priority, and would starve beside the other tests
    # A shell makes its background jobs ignore Ctrl-C, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(config, "workerinput"):
        return
    config.option.loadscopereorder = False  # or xdist would order the files by their number of tests
    compiled = tempfile.TemporaryDirectory(prefix="overflight-jax-")
    config.add_cleanup(compiled.cleanup)
    os.environ.update(JAX_COMPILATION_CACHE_DIR=compiled.name, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2")
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"  # its idle threads sleep, rather than spin on cores that are needed
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def _unskipped(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)  # with which the failure would not count
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _unskipped((yield))


@pytest.fixture(autouse=True)
def _own_workspace(monkeypatch, tmp_path_factory):
    """No test may reach the workspace or the services of whoever runs it."""
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", str(tmp_path_factory.mktemp("workspace")))
    for name in ("BROKER_URL", "DATABASE_URL", "STORE_URL"):
        monkeypatch.delenv(f"OVERFLIGHT_{name}", raising=False)
