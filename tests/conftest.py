import os
import tempfile

import pytest

# Long files start first, so that the processes end together. The workers' tests need neither Numba nor `plain`:
# they keep one process busy while the other compiles and trains for both.
_FIRST = (
    "tests/cli/test_mapping.py",
    "tests/workers/",
    "tests/plans/test_roofs.py",
    "tests/cli/test_demo.py",
    "tests/test_installation.py",
    "tests/browser/",
    "tests/web/",
    "tests/test_docs.py",
    "tests/studies/",
    "tests/plans/",
    "tests/operators/",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, _FIRST), True].index(True))


def pytest_configure(config):
    """Spares the run's many processes from repeating each other's work. They inherit the environment."""
    os.nice(19)  # the dashboard's workers lower their own priority, and would starve beside the other tests
    if hasattr(config, "workerinput"):
        return
    config.option.loadscopereorder = False  # or xdist would order the files by their number of tests
    compiled = tempfile.TemporaryDirectory(prefix="overflight-jax-")
    config.add_cleanup(compiled.cleanup)
    os.environ.update(JAX_COMPILATION_CACHE_DIR=compiled.name, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def _own_workspace(monkeypatch, tmp_path_factory):
    """No test may reach the workspace or the services of whoever runs it."""
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", str(tmp_path_factory.mktemp("workspace")))
    for name in ("BROKER_URL", "DATABASE_URL", "STORE_URL"):
        monkeypatch.delenv(f"OVERFLIGHT_{name}", raising=False)
