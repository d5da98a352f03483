import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect, sync_playwright

from material import need, paint, scatter, write_image, write_shapes
from serving import PATIENCE_S, serve

OFFLINE = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
SHAPE = (560, 672)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Roofs, and among them specks of the same colour that are not roofs, so that the judge has work to do."""
    folder, made = tmp_path_factory.mktemp("scenes"), {}
    for name, seed in (("taught", 1), ("unseen", 2)):
        shapes = scatter(SHAPE, seed)
        truth = [shape for place, shape in enumerate(shapes) if place % 4]
        specks = [shapely.affinity.scale(shape, 0.55, 0.55) for shape in shapes[::4]]
        made[name] = SimpleNamespace(
            truth=np.array(truth),
            image=write_image(folder / f"{name}.tif", paint(truth + specks, SHAPE, seed)),
            labels=write_shapes(folder / f"{name}.gpkg", truth),
        )
    return SimpleNamespace(**made)


@pytest.fixture(scope="module")
def chromium():
    need(path := shutil.which("chromium"), "chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="module")
def served(chromium, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("served") / "workspace", "--workers", 1) as served:
        yield served


@pytest.fixture(scope="module")
def visit(chromium, served):
    """Opens a page, which must log no error and ask no other host. A test takes those it expects from `page.errors`."""

    @contextmanager
    def visit(**options):
        with chromium.new_context(base_url=served.url, viewport={"width": 1440, "height": 900}, **options) as context:
            context.set_default_timeout(PATIENCE_S * 1000)
            page, asked = context.new_page(), []
            page.errors = []
            page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
            page.on("pageerror", lambda error: page.errors.append(error.stack))
            context.on("request", lambda request: asked.append(request.url))
            yield page
            assert page.errors == []
            assert [url for url in asked if not url.startswith((f"{served.url}/", "data:"))] == []

    return visit
