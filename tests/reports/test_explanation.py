import html
import json
import re
import shutil

import pytest

import overflight
from material import run
from overflight.errors import InputError, OutputError
from overflight.reports.page import Line, Node, Page

HOSTILE = "<img src=x onerror=alert(1)>&"


def test_explain_shows_each_step_with_its_q_value_cost_and_picture(plain, tmp_path):
    done = run("explain", plain.model, cwd=tmp_path)
    page, about = (tmp_path / "roofs.explained.html").read_text(), plain.trained.about
    assert page.count("<img ") == sum(len(path.steps) + 1 for path in about.paths)
    assert all(str(step) in done.stdout and step.operator in page for path in about.paths for step in path.steps)
    assert re.search(rf"Q {about.paths[0].reward:.3f} +cost 50 +network", done.stdout)
    assert f"{about.training.search.sequences:,} sequences" in done.stdout
    assert "a rendered town" in page
    assert json.loads(run("explain", plain.model, "--json", cwd=tmp_path).stdout)["paths"][0]["steps"][0]["cost"] == 50


def test_it_pictures_the_users_image_and_keeps_names_as_text(plain, tmp_path):
    image, model = shutil.copy(plain.unseen, tmp_path / f"{HOSTILE}.tif"), shutil.copy(plain.model, tmp_path / HOSTILE)
    page = overflight.explain(model, tmp_path / "out", image=image).report.read_text()
    assert HOSTILE not in page
    assert f"pictures are of {html.escape(HOSTILE)}.tif" in page


def test_it_replaces_nobodys_file_and_names_a_bad_image(plain, tmp_path):
    with pytest.raises(InputError, match=r"absent\.tif"):
        overflight.explain(plain.model, tmp_path, image=tmp_path / "absent.tif")
    (tmp_path / "roofs.explained.html").write_text("mine")
    with pytest.raises(OutputError, match="not as Overflight wrote it"):
        overflight.explain(plain.model, tmp_path)


def test_a_page_shows_all_it_is_given_as_text_and_loads_nothing(tmp_path):
    page = Page(HOSTILE)
    page.heading(HOSTILE)
    page.table([HOSTILE], [[HOSTILE]])
    page.tree([Node([HOSTILE], None, 0, 0, True)])
    page.chart("x", "y", {HOSTILE: Line([0, 1], [0, 1])})
    page.save(tmp_path / "page.html")
    written = (tmp_path / "page.html").read_text()
    assert "<img src=x" not in written
    assert "\\u003cimg src=x" not in written
    assert not re.search(r"<(script|link)[^>]* (src|href)=\"(?!data:)", written)
