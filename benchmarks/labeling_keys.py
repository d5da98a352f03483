"""How long a labeler waits for the next candidate, measured in Chromium."""

import shutil
import time

from playwright.sync_api import sync_playwright

_GAP_S = 1 / 3
_KEYS = "ynnbyn"
_PATIENCE_MS = 300_000
_FLAGS = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")

# The page sets `data-drawn` in the frame that first shows a candidate. The callback of the frame after that one runs
# when this one has been painted. A press that finds no candidate ready counts the whole wait for one.
_WATCH = """() => {
    const stage = document.querySelector("[data-drawn]");
    let pressedAt;
    addEventListener("keydown", (event) => (pressedAt = event.timeStamp), true);
    window.waits = [];
    new MutationObserver(() => {
        const since = pressedAt;
        if (since === undefined || !stage.dataset.drawn) return;
        pressedAt = undefined;
        requestAnimationFrame(() => waits.push(performance.now() - since));
    }).observe(stage, { attributeFilter: ["data-drawn"] });
}"""


def measure(url: str, name: str, password: str, project: int, presses: int) -> list[float]:
    """The milliseconds from each key press to the frame after the next candidate is drawn.

    The project's labeling must be on, with more questions than `presses`. The answers are arbitrary, and are saved.
    """
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = browser.new_page(base_url=url, viewport={"width": 1440, "height": 900})
        page.set_default_timeout(_PATIENCE_MS)
        page.goto(f"/projects/{project}/label")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_selector("[data-drawn]")
        time.sleep(1)  # a person looks at the first one, too
        page.evaluate(_WATCH)
        for press in range(presses):
            due = time.monotonic() + _GAP_S
            page.keyboard.press(_KEYS[press % len(_KEYS)])
            time.sleep(max(due - time.monotonic(), 0))  # quietly, since asking the page would take its time
            while page.evaluate("waits.length") <= press:
                if time.monotonic() > due + _PATIENCE_MS / 1000:
                    raise TimeoutError(f"No candidate came after {press + 1} answers.")
                time.sleep(_GAP_S)
        page.get_by_text("Saved", exact=True).wait_for()
        return list(page.evaluate("waits"))
