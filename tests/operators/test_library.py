import re
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

from overflight.errors import OperatorError
from overflight.operators import library
from overflight.operators.library import BUILT_IN

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
SOURCE = """
from overflight.operators import Context, Grey, operator

@operator(cost=1)
def negative(grey: Grey, context: Context) -> Grey:
    return Grey(~grey.pixels)
"""


@pytest.fixture
def register(tmp_path, monkeypatch):
    (tmp_path / "their_operators.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def added(*values):
        entries = [EntryPoint(f"entry{number}", value, "overflight.operators") for number, value in enumerate(values)]
        monkeypatch.setattr(library, "entry_points", lambda group: [each for each in entries if each.group == group])
        return library._added()

    return added


def test_an_added_operator_goes_by_its_functions_name(register):
    assert list(register("their_operators:negative")) == ["negative"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["their_lost_operators:negative"], "entry0 of the package their_lost_operators cannot be loaded: No module"),
        (["their_operators:positive"], "cannot be loaded.*positive"),
        (["their_operators:Grey"], "is not a function with @operator"),
        (["overflight.operators.greys:gradient"], "is called gradient, and so is another"),
        (["their_operators:negative"] * 2, "entry1 .* is called negative, and so is another"),
    ],
)
def test_a_bad_entry_point_is_named(register, values, message):
    with pytest.raises(OperatorError, match=message):
        register(*values)


def test_grids_scale_with_the_size_of_objects():
    assert [str(step) for step in BUILT_IN["drop_small"].steps(10)] == [
        "drop_small(least_m2=4)",
        "drop_small(least_m2=15)",
    ]
    assert [str(step) for step in BUILT_IN["opening"].steps(10)] == ["opening(radius_m=0.8)"]
    assert BUILT_IN["threshold"].steps(10) == BUILT_IN["threshold"].steps(1)


def test_the_docs_list_exactly_the_library():
    table = PAGE.read_text().partition("## The library")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \| (\w+) \| (\d+) \| (.*) \|$", table, re.MULTILINE)
    assert sorted(rows) == sorted(
        (
            name,
            ", ".join(kind.__name__ for kind in operator.takes),
            operator.gives.__name__,
            str(len(operator.steps(1))),
            operator.apply.__doc__.splitlines()[0],
        )
        for name, operator in BUILT_IN.items()
    )
