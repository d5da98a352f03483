import pytest

from overflight.errors import OutputError
from overflight.outputs import publish


@pytest.fixture
def made(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).write_text(name)
    return tmp_path / "first", tmp_path / "second", tmp_path / "out"


def test_its_own_outputs_are_replaced(made):
    first, second, out = made
    for source in (first, second, second, first):
        assert publish(out, {"a.gpkg": source})[0].read_text() == source.name
    assert len(list((out / ".overflight").iterdir())) == 1


@pytest.mark.parametrize("name", ["edited.gpkg", "foreign.gpkg"])
def test_an_edited_or_foreign_file_is_kept_and_nothing_is_written(made, name):
    first, second, out = made
    publish(out, {"edited.gpkg": first})
    (out / name).write_text("hours of work")
    with pytest.raises(OutputError, match=name):
        publish(out, {"new.gpkg": second, name: second})
    assert (out / name).read_text() == "hours of work"
    assert not (out / "new.gpkg").exists()


def test_a_failure_midway_leaves_no_file(made):
    first, _, out = made
    with pytest.raises(OutputError):
        publish(out, {"a.gpkg": first, "no/such/folder": first})
    assert [path for path in out.rglob("*") if path.is_file()] == []


def test_a_file_in_place_of_the_folder_is_named(made):
    first, second, _ = made
    with pytest.raises(OutputError, match="second is not a folder"):
        publish(second / "below", {"a.gpkg": first})
