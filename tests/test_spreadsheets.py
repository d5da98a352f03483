import csv
import io

import pytest

from overflight.spreadsheets import write_csv


def written(*cells):
    file = io.StringIO(newline="")
    write_csv(file, ["=name"], [cells])
    return list(csv.reader(io.StringIO(file.getvalue(), newline="")))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\tx", "\r=1", '"=1'])
def test_what_looks_like_a_formula_stays_text(name):
    assert written(name) == [["'=name"], [f"'{name}"]]


def test_a_formula_after_a_semicolon_stays_text_too():
    assert written("a;=1+1")[1] == ["a;'=1+1"]


def test_numbers_and_plain_names_are_left_alone():
    assert written(-1.5, -2, None, float("nan"), 'a-b, "c"')[1] == ["-1.5", "-2", "", "", 'a-b, "c"']
