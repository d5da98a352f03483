"""Editing on the map, in a browser: what is stored and downloaded is what was drawn."""

import io
import zipfile
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from material import iou, paint, read_layer, write_image
from serving import Client, until

SHAPE = (300, 400)
ROOFS = {
    name: shapely.box(x, y, x + 44, y + 30)
    for name, (x, y) in {
        "mended": (40, 40),
        "split": (130, 40),
        "deleted": (220, 40),
        "spared": (310, 40),
        "completed": (40, 130),
        "merged": (130, 130),
    }.items()
}
FOUND = (0x20, 0xB0, 0xFF)


class Editor:
    """With a pixel of the image to each of the screen."""

    def __init__(self, page, project, image):
        self.page, self.press = page, page.keyboard.press
        self.banner = page.get_by_role("group", name="Tool", exact=True)
        page.goto(f"/projects/{project}/edit?image={image}&at=200_150_1")
        box = page.get_by_role("application").bounding_box()
        self.corner = np.array([box["x"] + box["width"] / 2 - 200, box["y"] + box["height"] / 2 - 150])

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.corner + point)

    def mark(self, key, *points):
        self.press(key)
        self.click(*points)

    def drag(self, start, end):
        self.page.mouse.move(*self.corner + start)
        self.page.mouse.down()
        self.page.mouse.move(*self.corner + end, steps=3)
        self.page.mouse.up()

    def settle(self):
        expect(self.page.locator(".map-frame")).to_have_attribute("aria-busy", "false")

    def detected(self):
        """The roofs that are drawn as detected."""
        picture = cv2.imdecode(np.frombuffer(self.page.screenshot(), np.uint8), cv2.IMREAD_COLOR)
        rows, cols = np.nonzero(np.abs(picture.astype(int) - FOUND).max(axis=2) < 24)
        points = shapely.multipoints(np.column_stack([cols, rows]) - self.corner)
        return {name for name, roof in ROOFS.items() if roof.buffer(4).intersects(points)}


def middle(name):
    return ROOFS[name].centroid.coords[0]


def stored(api, project, folder):
    with zipfile.ZipFile(io.BytesIO(api("GET", f"projects/{project}/labels"))) as archive:
        layer = read_layer(archive.extract("street.gpkg", folder))
    return {meaning: layer.outlines[layer.meaning == meaning] for meaning in set(layer.meaning)}


def downloaded(api, project, detection, folder):
    job = api.run(project, "export", job_id=detection["id"], format="gpkg")
    (path := folder / f"{job['id']}.gpkg").write_bytes(api("GET", f"jobs/{job['id']}/files/{job['files'][0]['name']}"))
    return read_layer(path).outlines


def assert_same(shapes, expected):
    """To the pixel of the screen that was clicked."""
    apart_px = shapely.hausdorff_distance(np.array(shapes, object)[:, None], np.array(expected, object))
    assert len(shapes) == len(expected)
    assert max(apart_px.min(axis=0).max(), apart_px.min(axis=1).max()) < 1


@pytest.fixture(scope="module")
def team(served, tmp_path_factory):
    api = Client(served.url).join(served.link, "owner")
    image = write_image(tmp_path_factory.mktemp("street") / "street.tif", paint(list(ROOFS.values()), SHAPE))
    return SimpleNamespace(api=api, image=image, labeler=api.invite("lin", "labeler"))


@pytest.fixture
def open_editor(visit, team):
    """As a labeler, who must be a member."""
    with visit() as page:
        cookies = team.labeler.cookies.cookiejar
        page.context.add_cookies([{"name": each.name, "value": each.value, "url": team.api.url} for each in cookies])

        def open_editor(project, image):
            team.api("PUT", f"projects/{project}/members/{team.labeler('GET', 'me')['id']}")
            return Editor(page, project, image)

        yield open_editor


def test_corrections_are_stored_as_given_and_outlive_their_detection(team, open_editor, tmp_path):
    api, project = team.api, team.api.new_project("Street")
    image = api.add_image(project, team.image)
    outlines = downloaded(api, project, api.run(project, "detect"), tmp_path)
    found = {name: outlines[iou(outlines, roof).argmax()] for name, roof in ROOFS.items()}
    assert len(outlines) == len(ROOFS)
    editor = open_editor(project, image)
    page, press, mark = editor.page, editor.press, editor.mark
    until(lambda: editor.detected() == set(ROOFS))

    corners = shapely.get_coordinates(found["mended"])[:-1]
    mark("m", middle("mended"))
    expect(editor.banner).to_contain_text("4 corners")
    editor.drag(corners[0].round(), (25, 20))
    press("Enter")
    corners[0] = (25, 20) + corners[0] - corners[0].round()
    mark("s", (150, 25), (150, 85))
    press("Enter")
    halves = [found["split"] & shapely.box(*box) for box in ((0, 0, 150, 300), (150, 0, 400, 300))]

    wing = shapely.box(165, 140, 200, 175)
    mark("d", *wing.exterior.coords)
    editor.settle()
    mark("v", (190, 165))
    page.keyboard.down("Shift")
    editor.click((140, 140))
    page.keyboard.up("Shift")
    expect(editor.banner).to_contain_text("2 selected")
    press("j")
    editor.settle()

    tools = page.get_by_role("region", name="Tools")
    page.context.set_offline(True)
    mark("v", middle("deleted"))
    press("Delete")
    mark("r", (250, 200), (290, 230), (235, 220))
    mark("v", middle("spared"))
    press("Delete")
    mark("d", (330, 200), (370, 200), (350, 240), (330, 200))
    press("z")
    press("Control+z")
    expect(tools).to_contain_text("6 not saved yet")
    page.context.set_offline(False)
    editor.settle()
    assert all("ERR_INTERNET_DISCONNECTED" in error for error in page.errors)
    page.errors.clear()

    area = shapely.box(20, 110, 105, 280)
    mark("k", *area.exterior.coords)
    expect(page.get_by_label("Accept the detections shown in it")).to_be_checked()
    press("Enter")
    mark("s", middle("spared"), (332, 100))
    press("Enter")
    expect(tools).to_contain_text("The line must cross the outline")
    editor.settle()
    until(lambda: editor.detected() == {"spared"})

    rectangle = shapely.Polygon([(250, 200), (290, 230), (275, 250), (235, 220)])
    given = [shapely.Polygon(corners), *halves, found["merged"] | wing, rectangle, found["completed"]]
    labels = stored(api, project, tmp_path)
    assert set(labels) == {"yes", "erased", "complete"}
    assert_same(labels["yes"], given)
    assert_same(labels["erased"], [found["deleted"]])
    assert_same(labels["complete"], [area])
    assert_same(downloaded(api, project, api.run(project, "detect"), tmp_path), [*given, found["spared"]])

    mark("v", middle("spared"))
    press("w")
    why = page.get_by_role("complementary", name="Inspection")
    expect(why).to_contain_text("The grouping made a candidate of this outline")
    with page.expect_response("**/inspections"):
        why.get_by_role("button", name="Not", exact=True).first.click()
    assert api("GET", f"projects/{project}/edits")["items"][0]["kind"] == "part"
    mark("r", (-300, 400), (-100, 400), (-100, 480))  # the map is now close to that roof, and this is bare ground
    press("w")
    expect(why).to_contain_text("Why it was lost")
    expect(why.locator("[aria-current=step]")).to_contain_text("lost here")
    press("z")
    editor.settle()

    page.goto(f"/projects/{project}/map?at=200_150_1")
    expect(page.get_by_text("A download holds these corrections")).to_be_visible()
    until(lambda: editor.detected() == {"spared"})


def test_the_brush_paints_cover_and_a_mended_patch_keeps_all_its_parts(team, open_editor, tmp_path):
    api, project = team.api, team.api.new_project("Lawns", "cover")
    image = api.add_image(project, team.image)
    islands = shapely.box(40, 200, 80, 240) | shapely.box(100, 200, 160, 260) - shapely.box(120, 220, 140, 240)
    rings = [[ring.coords[:] for ring in shapely.get_rings(part)] for part in islands.geoms]
    drawing = {"key": "two-islands", "kind": "draw", "image_id": image, "rings": rings[0], "more_rings": rings[1:]}
    api("POST", f"projects/{project}/edits", {"edits": [drawing]})
    editor = open_editor(project, image)

    editor.press("b")
    editor.drag((50, 100), (300, 100))
    editor.press("e")
    editor.press("]")
    editor.drag((150, 50), (150, 150))
    editor.click((250, 100))
    editor.settle()
    editor = Editor(editor.page, project, image)
    editor.press("z")
    editor.settle()
    editor.mark("m", (60, 220))
    expect(editor.banner).to_contain_text("12 corners")
    editor.drag((40, 200), (30, 180))
    editor.press("Enter")
    editor.settle()

    yes, no = (
        shapely.LineString(line).buffer(r) for line, r in (([(50, 100), (300, 100)], 16), ([(150, 50), (150, 150)], 20))
    )
    mended = islands | shapely.Polygon([(30, 180), (80, 200), (80, 240), (40, 240)])
    labels = stored(api, project, tmp_path)
    assert set(labels) == {"yes", "no"}
    assert_same(shapely.get_parts(labels["yes"]), shapely.get_parts([yes - no, mended]))
    assert_same(labels["no"], [no])
