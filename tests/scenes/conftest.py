import pytest

from overflight.scenes import render_forest, render_town


@pytest.fixture(scope="session")
def town():
    return render_town(3, size_px=384)


@pytest.fixture(scope="session")
def forest():
    return render_forest(3, size_px=384)


@pytest.fixture(params=["town", "forest"])
def scene(request):
    return request.getfixturevalue(request.param)
