import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run_and_map_an_unseen_town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["scores"].f1 > 0.55
    assert names["scores"].iou > 0.7
    assert len(names["found"].outlines) == names["detected"].images[0].objects


def test_the_example_of_tracing_finds_most_roofs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "roofs.md").read_text(), re.DOTALL)[1], names)
    assert names["steps"].count("found") > 0.8 * len(names["steps"]) > 10


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace("`", "").replace(" ", "-") for heading in headings]
