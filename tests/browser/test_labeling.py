"""The labeling view in a browser. Each test ends by holding what the server stores against what was given."""

import io
import json
import re
import zipfile
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
import shapely
from playwright.sync_api import expect

from material import iou, paint, read_layer, scatter, write_image
from serving import PASSWORD, Client, serve, until

MEANINGS = {"y": "yes", "n": "no", "b": "rough", "u": "unsure", "1": "yes", "2": "no"}
SHAPE = (280, 336)
CUT_OFF = "net::ERR_"
# In the page, since the browser forgets a response's body on a reload.
OVERHEAR = """
    const original = fetch;
    fetch = async (...request) => {
        const response = await original(...request);
        if (response.ok && response.url.endsWith("/questions"))
            await noteQuestions((await response.clone().json()).items);
        return response;
    };
"""
# A toast is gone in seconds, which a stalled test would miss.
NOTE_TOASTS = """() => {
    const box = document.querySelector(".toasts");
    window.toasts = "";
    const observer = new MutationObserver(() => (toasts += box.textContent));
    observer.observe(box, { childList: true, subtree: true, characterData: true });
}"""


class Desk:
    """One person's page, and the answers that they mean to stand."""

    def __init__(self, page, name):
        self.page, self.name, self.given = page, name, {}

    def shown(self):
        return int(self.page.locator("[data-drawn]").get_attribute("data-drawn"))

    def answer(self, keys):
        for key in keys:
            self.given[question := self.shown()] = MEANINGS[key]
            self.page.keyboard.press(key)
            expect(self.page.locator(f"[data-drawn='{question}']")).to_have_count(0)

    def undo(self):
        question, _ = self.given.popitem()
        self.page.keyboard.press("z")
        self.page.wait_for_selector(f"[data-drawn='{question}']")

    def says(self, status):
        expect(self.page.get_by_role("main").locator(".save-status")).to_have_text(status)

    def pixels(self):
        return self.page.locator(".stage > .scene canvas").evaluate("canvas => canvas.toDataURL()")

    def sheet(self):
        expect(cells := self.page.locator("[data-drawn] .cell")).to_have_count(24)
        return cells.evaluate_all("cells => cells.map((cell) => Number(cell.dataset.question))")

    def look_ahead(self):
        """Waits until the next few candidates need no connection, and gives them."""
        self.shown()
        self.page.keyboard.press("g")
        ahead = set(self.sheet())
        self.page.keyboard.press("g")
        self.page.wait_for_selector(".single[data-drawn]")
        return ahead

    def forgive(self, *causes):
        self.page.errors[:] = [error for error in self.page.errors if not any(cause in error for cause in causes)]


def log_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_selector(".topbar")


class Project:
    def __init__(self, people, visit, folder):
        self.people, self.api, self.visit, self.folder, self.outlines = people, people["owner"], visit, folder, {}
        self.id = self.api.new_project(folder.name, "cover")
        self.path = f"projects/{self.id}"
        four_bands = paint(scatter(SHAPE, 1), SHAPE)[..., [0, 1, 2, 1]]
        self.api.add_image(self.id, write_image(folder / "park.tif", four_bands, photometric="RGB"))
        for user in self.api("GET", "users")["items"]:
            self.api("PUT", f"{self.path}/members/{user['id']}")

    def start(self):
        self.api("PATCH", f"{self.path}/labeling", {"is_on": True, "repeat_share": 0})

    def _note(self, _, questions):
        for question in questions:
            self.outlines[question["id"]] = shapely.MultiPolygon([(own[0], own[1:]) for own in question["polygons"]])

    @contextmanager
    def desk(self, name, tab="label", **options):
        with self.visit(**options) as page:
            page.expose_binding("noteQuestions", self._note)
            page.add_init_script(OVERHEAR)
            (login,) = self.people[name].cookies.cookiejar
            page.context.add_cookies([{"name": login.name, "value": login.value, "url": self.api.url}])
            page.goto(f"/{self.path}/{tab}")
            yield Desk(page, name)

    def edits(self):
        return self.api("GET", f"{self.path}/edits?per_page=500")["items"][::-1]

    def holds_exactly(self, *desks, undone=0, labels=None):
        edits = self.edits()
        standing = [(edit["by"], edit["question_id"], edit["meaning"]) for edit in edits if not edit["undone_at"]]
        assert sorted(standing) == sorted((desk.name, *each) for desk in desks for each in desk.given.items())
        assert len(edits) == len(standing) + undone

        labels = labels or {question: meaning for desk in desks for question, meaning in desk.given.items()}
        zipfile.ZipFile(io.BytesIO(self.api("GET", f"{self.path}/labels"))).extractall(self.folder)
        exported = read_layer(self.folder / "park.gpkg")
        assert len(exported.outlines) == len(labels)
        for question, meaning in labels.items():
            outline, others = self.outlines[question], [self.outlines[other] for other in labels if other != question]
            place = iou(exported.outlines, outline).argmax()
            assert exported.meaning[place] == meaning
            # Neighbours overlap by slivers, which the later of a yes and a no gets.
            assert ((exported.outlines[place] ^ outline) - shapely.union_all(others)).area < 0.01


@pytest.fixture(scope="module")
def people(served):
    owner = Client(served.url).join(served.link, "owner")
    return {"owner": owner} | {name: owner.invite(name, "labeler") for name in ("early", "late")}


@pytest.fixture
def project(people, visit, tmp_path):
    return Project(people, visit, tmp_path)


@pytest.fixture(scope="module")
def restart(served):
    """Starts the server again on its port, for the rest of the tests."""
    with ExitStack() as servers:

        def restart():
            again = serve(served.workspace, "--workers", 1, "--port", urlsplit(served.url).port)
            served.process = servers.enter_context(again).process

        yield restart


def test_keys_answer_undo_goes_back_and_a_held_key_answers_once(project):
    with project.desk("owner") as owner:
        page = owner.page
        page.get_by_label("Shown twice").fill("0")
        page.get_by_role("button", name="Start labeling").click()
        owner.answer("ynbu12")
        for _ in range(3):
            owner.undo()
        owner.answer("nnb")

        owner.given[owner.shown()] = "unsure"
        page.evaluate("""async () => {
            for (const key of "uy")
                await document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        }""")  # the second comes before the next candidate is drawn

        owner.given[owner.shown()] = "yes"
        page.keyboard.down("y")
        for _ in range(3):
            question = owner.shown()
            page.keyboard.down("y")
        page.keyboard.up("y")

        looks = [owner.pixels()]
        for key in "fcf":
            page.keyboard.press(key)
            looks.append(until(lambda: (now := owner.pixels()) not in looks and now))
        page.keyboard.press("c")
        until(lambda: owner.pixels() == looks[0])
        page.keyboard.press("h")
        expect(page.locator(".stage > .scene path")).to_have_count(0)
        page.keyboard.press("e")
        page.get_by_label("Why").press_sequentially("only grass, no yard\n")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.keyboard.press("i")
        expect(page.get_by_role("region", name="Yes")).to_contain_text("only grass, no yard")
        page.get_by_role("button", name="Edit").click()
        page.get_by_role("textbox").fill("Lawns count.")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".own-words")).to_have_text("Lawns count.")
        page.keyboard.press("n")
        page.keyboard.press("Escape")
        assert owner.shown() == question

        link = page.get_by_role("link", name="Open on the map").get_attribute("href")
        x, y = map(int, re.fullmatch(rf"/{project.path}/edit\?image=\d+&x=(\d+)&y=(\d+)", link).groups())
        owner.says("Saved")
        expect(page.locator("dt:text-is('Your labels') + dd")).to_have_text("8")
    project.holds_exactly(owner, undone=3)
    assert project.outlines[question].envelope.centroid.distance(shapely.Point(x, y)) < 1
    assert project.api("GET", f"{project.path}/labelers")["items"][0]["seconds_each"] > 0


def test_a_sheet_saves_only_what_is_marked_and_touch_does_what_keys_do(project):
    project.start()
    with project.desk("early", "label?grid=1", has_touch=True) as early:
        page, cells = early.page, early.page.locator(".cell")
        first = early.sheet()
        for key in ("y", "b", "ArrowDown", "u", "n", "ArrowLeft", "Backspace"):
            page.keyboard.press(key)
        below = cells.evaluate_all("cells => cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length") + 2
        for _ in range(2):
            cells.nth(23).tap()
        page.keyboard.press("Enter")
        early.given = {first[0]: "yes", first[1]: "rough", first[below]: "unsure", first[23]: "no"}
        early.says("Saved")
        assert early.sheet()[:20] == [question for question in first if question not in early.given]

        second = early.sheet()
        page.keyboard.press("Shift+N")
        page.get_by_role("button", name="Submit 24 answers").tap()
        page.get_by_role("button", name="Undo").tap()
        assert early.sheet() == second

        page.get_by_role("button", name="Grid").tap()
        page.wait_for_selector(".single[data-drawn]")
        for name, meaning in (("Yes", "yes"), ("Badly outlined", "rough")):
            early.given[early.shown()] = meaning
            page.get_by_role("button", name=name).tap()
        early.says("Saved")
    project.holds_exactly(early, undone=24)


def test_two_labelers_share_nothing_by_accident_and_an_operator_rules_on_what_they_share_on_purpose(project):
    project.start()
    with project.desk("early") as early, project.desk("late") as late:
        for _ in range(6):
            early.answer("y")
            late.answer("n")
        early.says("Saved")
        late.says("Saved")
        project.holds_exactly(early, late)
        assert len({project.outlines[question] for question in [*early.given, *late.given]}) == 12

        project.api("PATCH", f"{project.path}/labeling", {"repeat_share": 0.5})
        firsts = {project.outlines[question]: question for question in early.given}
        late.look_ahead()  # of its 23 more questions, all miss the even chance once in eight million
        while project.outlines[[*late.given][-1]] not in firsts:
            late.answer("n")
        late.says("Saved")
    repeat = [*late.given][-1]
    disputed = firsts[project.outlines[repeat]]

    with project.desk("owner", "team") as owner:
        page, disputes = owner.page, owner.page.get_by_role("region", name="Disputes")
        expect(disputes.get_by_role("listitem")).to_have_text(["Yessaid early", "Nothing heresaid late"])
        expect(page.get_by_role("figure", name="early and late").locator("tbody td")).to_have_text(
            list("001" + "0" * 13)
        )
        owner.answer("u")
        owner.undo()
        owner.answer("b")
        expect(disputes).to_contain_text("No dispute is left")
        owner.says("Saved")
        labels = {question: "no" for question in late.given if question != repeat} | early.given | {disputed: "rough"}
        project.holds_exactly(early, late, owner, undone=1, labels=labels)

        page.get_by_role("button", name="Pause labeling").click()
        page.get_by_role("region", name="Labelers").get_by_role("row", name="late").get_by_role("button").click()
        page.evaluate(NOTE_TOASTS)
        page.get_by_role("dialog").get_by_role("button", name="Take back").click()
        expect(page.get_by_role("region", name="History")).to_contain_text("by owner")
        until(lambda: f"Took back {len(late.given)} edits" in page.evaluate("toasts"))
    project.holds_exactly(early, owner, undone=1 + len(late.given), labels=early.given | {disputed: "rough"})


def test_no_answer_is_lost_or_doubled_by_a_dropped_connection_a_reload_or_a_second_tab(project):
    project.start()
    with project.desk("early") as early:
        page, context, warnings = early.page, early.page.context, []
        page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
        early.look_ahead()
        page.route("**/edits", lambda route: (route.fetch(), route.abort()), times=1)  # saved, but the receipt is lost
        early.answer("y")
        early.says("Saved")

        context.set_offline(True)
        early.answer("nby")
        early.undo()
        early.says("4 not saved yet: no connection")
        context.route("**/edits", lambda route: route.fulfill(status=500))
        context.set_offline(False)
        page.reload()
        assert warnings == ["beforeunload"]
        assert not early.look_ahead() & early.given.keys()
        early.answer("u")

        (other := context.new_page()).goto("/account")
        expect(other.locator(".save-status")).to_contain_text("5 not saved yet")
        assert len(project.edits()) == 1
        context.unroute("**/edits")
        early.says("Saved")
        expect(other.locator(".save-status")).to_have_count(0)
        early.forgive(CUT_OFF, "status of 500")
    project.holds_exactly(early, undone=1)


def test_answers_outlast_a_login_and_are_never_saved_as_somebody_else(project):
    project.start()
    with project.desk("early") as early:
        page, context = early.page, early.page.context

        def elsewhere(name):
            (other := context.new_page()).goto("/account")
            log_in(other, name)
            other.close()

        early.look_ahead()
        context.clear_cookies()
        early.answer("yn")
        early.says("2 not saved yet: you are logged outLog in")
        elsewhere("early")  # which leaves this page's CSRF token stale
        early.says("Saved")

        context.clear_cookies()
        early.answer("bu")
        elsewhere("late")
        with page.expect_response(lambda response: response.url.endswith("/edits") and response.status == 401):
            pass
        assert len(project.edits()) == 2

        page.close()
        context.clear_cookies()
        (page := context.new_page()).goto("/account")
        log_in(page, "early")
        until(lambda: len(project.edits()) == 4)
        early.forgive("status of 401", "status of 400")
    project.holds_exactly(early)


def test_a_bad_edit_costs_only_itself_and_a_lost_project_holds_up_no_other(project):
    api = project.api
    draw = {
        "kind": "draw",
        "image_id": api("GET", project.path)["cover_image_id"],
        "rings": [[[9, 9], [40, 9], [9, 40]]],
    }
    left = [
        (999, draw),
        (project.id, draw | {"rings": []}),
        (project.id, {"kind": "undo", "undone_key": "never-made"}),
        (project.id, draw),
    ]
    with project.desk("owner", "settings") as owner:
        page, prefix = owner.page, f"overflight.outbox.{api('GET', 'me')['account']}"
        page.goto("/healthz")  # where nothing sends them
        for order, (project_id, edit) in enumerate(left):
            entry = {"projectId": project_id, "order": order, "edit": edit | {"key": f"left-over-{order}"}}
            page.evaluate("(item) => localStorage.setItem(...item)", [f"{prefix}.left-over-{order}", json.dumps(entry)])
        page.goto("/account")
        expect(page.get_by_role("alert")).to_contain_text("2 edits refused: That edit was never saved")
        expect(page.locator(".save-status")).to_contain_text("1 not saved yet")
        page.get_by_role("button", name="Discard").click()
        page.get_by_role("dialog").get_by_role("button", name="Discard").click()
        expect(page.locator(".save-status")).to_have_count(0)
        assert page.evaluate("localStorage.length") == 0
        owner.forgive("status of 400", "status of 404")
    assert [edit["kind"] for edit in project.edits()] == ["draw"]


def test_a_killed_server_loses_nothing(project, served, restart):
    project.start()
    with project.desk("early") as early:
        early.look_ahead()
        early.answer("ynb")
        early.says("Saved")
        early.answer("y")
        served.process.kill()
        served.process.wait()
        early.answer("nu")
        early.says(re.compile("[23] not saved yet: no connection"))
        restart()
        early.says("Saved")
        early.answer("y")
        early.says("Saved")
        early.forgive(CUT_OFF)
    project.holds_exactly(early)
