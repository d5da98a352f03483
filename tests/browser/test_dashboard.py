"""The dashboard in a browser. All tests are in one file, so that they share one server and one trained model."""

import re
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from material import iou, read_layer, write_image
from serving import PASSWORD, Client, until

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;"


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go_to(page, tab):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=tab).click()


def figure(within, name):
    return within.locator(f"dt:text-is('{name}') + dd")


def download(page, path):
    press(page, "Download")
    with page.expect_download() as started:
        press(page.get_by_role("dialog"), "Download")
    started.value.save_as(path)
    page.keyboard.press("Escape")
    return read_layer(path)


def refused(page, times=1):
    """The browser logs each refusal as an error."""
    assert [bool(re.search("status of 40[09]", error)) for error in page.errors] == [True] * times
    page.errors.clear()


def matched(truth, found):
    return int((iou(truth[:, None], found[None]).max(axis=1) > 0.8).sum())


def outline_pixels(page):
    picture = cv2.imdecode(np.frombuffer(page.get_by_role("application").screenshot(), np.uint8), cv2.IMREAD_COLOR)
    return int((np.abs(picture.astype(int) - (0x20, 0xB0, 0xFF)).max(axis=2) < 24).sum())


def open_map(page, town, x, y):
    """With a pixel of the image to each of the screen. Gives the function that clicks on a pixel of the image."""
    page.goto(f"{town.map}&at={x:.0f}_{y:.0f}_1")
    until(lambda: outline_pixels(page))
    box = page.get_by_role("application").bounding_box()
    left, top = box["x"] + box["width"] / 2 - x, box["y"] + box["height"] / 2 - y
    return lambda x, y: page.mouse.click(left + x, top + y)


@pytest.fixture(scope="module")
def town(visit, served, scenes, tmp_path_factory):
    """The whole way from the first login to a download, by mouse and keyboard."""
    with visit() as page:
        dialog = page.get_by_role("dialog")
        page.goto(served.link)
        page.get_by_label("Name").fill("owner")
        for field in page.get_by_label("Password").all():
            field.fill(PASSWORD)
        press(page, "Create account")

        press(page, "New project")
        page.keyboard.type("Town\n")
        page.get_by_role("link", name="Add imagery").click()
        page.get_by_label("Drop images here").set_input_files([scenes.taught.image, scenes.unseen.image])
        expect(page.get_by_text("Ready", exact=True)).to_have_count(2)

        go_to(page, "Labels")
        press(page, "Import labels")
        page.get_by_label("Label files").set_input_files(scenes.taught.labels)
        page.get_by_text("More options").click()
        page.get_by_label("unseen.tif").uncheck()
        press(dialog, "Import")
        expect(figure(page, "Labels")).to_have_text(str(len(scenes.taught.truth)))

        go_to(page, "Models")
        press(page, "Train")
        page.get_by_text("Training options").click()
        page.get_by_label("Operators", exact=True).fill("match_colours,threshold,components")
        press(dialog, "Start")
        page.get_by_role("link", name="See version 1").click()
        expect(page.get_by_role("region", name="Operator graph")).to_contain_text("match_colours")

        go_to(page, "Overview")
        press(page, "Detect")
        page.get_by_label("taught.tif").uncheck()
        press(dialog, "Start")
        count = figure(page, "Roofs").inner_text()
        found = download(page, tmp_path_factory.mktemp("downloads") / "roofs.gpkg")

        api = Client(served.url)
        api.submit("/login", name="owner", password=PASSWORD)
        address = re.sub(r"&at=[^&]*", "", page.url)
        return SimpleNamespace(found=found, count=count, map=address, login=page.context.storage_state(), api=api)


@pytest.fixture
def page(visit, town):
    with visit(storage_state=town.login) as page:
        yield page


def test_the_way_from_the_first_login_ends_in_a_download_of_the_true_roofs(town, scenes):
    truth, found = scenes.unseen.truth, town.found
    assert found.crs == "EPSG:32633"
    assert town.count == str(len(found.outlines))
    assert matched(truth, found.outlines) >= 0.95 * max(len(truth), len(found.outlines))


def test_the_slider_changes_the_figures_the_outlines_and_the_download(page, town, tmp_path):
    open_map(page, town, 336, 280)
    least = round(float(np.median(town.found.score)), 2) - 0.01
    kept, before = town.found.outlines[town.found.score >= least], outline_pixels(page)
    assert 0 < len(kept) < len(town.found.outlines)

    page.get_by_label("Least score").fill(f"{least:g}")
    expect(figure(page, "Roofs")).to_have_text(str(len(kept)))
    shown_m2 = float(figure(page, "Area").inner_text().removesuffix(" m²").replace(",", ""))
    assert shown_m2 == pytest.approx(shapely.area(kept).sum() / 4, rel=0.01)
    until(lambda: 0 < outline_pixels(page) < before)

    expect(page).to_have_url(re.compile("score="))
    page.reload()
    expect(figure(page, "Roofs")).to_have_text(str(len(kept)))
    assert len(download(page, tmp_path / "some.gpkg").outlines) == len(kept)


def test_a_click_on_an_object_shows_its_score_and_operators(page, town):
    place = int(np.argmax(shapely.area(town.found.outlines)))
    roof, inspector = town.found.outlines[place], page.get_by_role("complementary", name="Selected object")
    open_map(page, town, roof.centroid.x + 90, roof.centroid.y - 60)(roof.centroid.x, roof.centroid.y)

    assert float(figure(inspector, "Score").inner_text()) == pytest.approx(town.found.score[place], abs=0.01)
    assert float(figure(inspector, "Area").inner_text().removesuffix(" m²")) == pytest.approx(roof.area / 4, abs=1)
    expect(inspector.locator("ol strong")).to_contain_text(["match_colours", "threshold"])
    inspector.get_by_text("features").click()
    expect(figure(inspector, "Solidity")).to_be_visible()


def test_a_drawn_area_is_all_that_is_detected(page, town):
    click, area = open_map(page, town, 336, 280), shapely.box(56, 56, 336, 224)
    press(page, "Draw an area")
    expect(page.get_by_text("Mark the corners")).to_be_visible()
    for x, y in area.exterior.coords:
        click(x, y)
    expect(page.get_by_text("1.18 ha")).to_be_visible()
    press(page, "Detect here")
    inside = shapely.contains(area, shapely.centroid(town.found.outlines)).sum()
    expect(figure(page, "Roofs")).to_have_text(str(inside))


def test_a_click_on_a_curve_sets_the_threshold_and_so_do_the_keys(page, town):
    def threshold():
        return town.api("GET", "models/1")["threshold"]

    page.goto("/projects/1/models")
    curve, trained = town.api("GET", "models/1")["curve"], threshold()
    chart = page.get_by_role("img", name="Precision and recall curve")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        chart.click(position={"x": 80, "y": 30})  # where recall is least
    clicked = threshold()
    recall = curve["recall"][curve["thresholds"].index(clicked)]
    assert recall == min(filter(None, curve["recall"])) < 1
    assert float(figure(page, "Recall").inner_text()) == pytest.approx(recall, abs=0.006)

    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Least score").press("ArrowLeft")
    assert threshold() == pytest.approx(clicked - 0.01)
    press(page, f"Back to {trained:.2f}")
    until(lambda: threshold() == trained)


def test_a_bad_upload_says_why_and_the_rest_goes_on_through_a_dropped_connection(page, town, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1300, 1300, 3), np.uint8)  # more than one piece
    photo = write_image(tmp_path / "photo.tif", noise, crs=None)
    (notes := tmp_path / "notes.tif").write_text("not an image")
    page.goto(f"/projects/{town.api.new_project('Uploads')}/imagery")
    page.route(re.compile("offset=[1-9]"), lambda route: route.abort(), times=1)
    page.get_by_label("Drop images here").set_input_files([notes, photo])

    expect(page.get_by_role("alert")).to_contain_text("notes.tif is not an image")
    assert "ERR_FAILED" in page.errors.pop(0)
    press(page, "Leave out notes.tif")
    page.get_by_label("Resolution").fill("0.25")
    press(page, "Add with this resolution")
    row = page.get_by_role("row").filter(has_text="photo.tif")
    expect(row).to_contain_text(re.compile("1,300 . 1,300.*25 cm"))
    refused(page, 2)


def test_a_refused_form_keeps_what_was_typed(page):
    page.goto("/")
    press(page, "New project")
    page.get_by_label("Name").fill("x" * 101)
    page.get_by_label("Tree crowns").check()
    page.get_by_label("Description").fill("Along the river")
    press(page, "Create project")
    expect(page.get_by_label("Name")).to_have_accessible_description(re.compile("100 characters"))
    expect(page.get_by_label("Name")).to_be_focused()
    expect(page.get_by_label("Tree crowns")).to_be_checked()
    expect(page.get_by_label("Description")).to_have_value("Along the river")
    refused(page)


def test_a_hostile_name_stays_text_and_deleting_asks_first(page, town):
    project = town.api.new_project(HOSTILE)
    page.goto("/")
    page.get_by_role("heading", name=HOSTILE).click()
    go_to(page, "Settings")
    expect(page).to_have_title(f"Settings · {HOSTILE} · Overflight")
    press(page, "Delete project")
    expect(page.get_by_role("dialog")).to_have_accessible_name(f"Delete {HOSTILE}?")
    assert page.locator("img[onerror]").count() == 0
    press(page, "Cancel")
    assert town.api("GET", f"projects/{project}")["name"] == HOSTILE

    press(page, "Delete project")
    press(page, "Delete")
    expect(page.get_by_role("heading", name="Town")).to_be_visible()
    town.api.refused("GET", f"projects/{project}", status=404)


def test_a_labeler_logs_in_to_a_map_that_they_can_only_look_at(visit, town):
    town.api.invite("bo", "labeler")
    town.api("PUT", "projects/1/members/2")
    with visit() as page:
        page.goto(town.map)
        page.get_by_label("Name").fill("bo")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Log in")
        expect(figure(page, "Roofs")).to_have_text(town.count)
        expect(page.get_by_role("link", name="Overview")).to_be_visible()
        expect(page.get_by_role("link", name=re.compile("Imagery|Models|Jobs|Settings|People"))).to_have_count(0)
        expect(page.get_by_role("button", name=re.compile("Download|Detect|Draw"))).to_have_count(0)
        press(page, "Log out")
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()
