"""Results as CSV."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitscan.formats.hit_table import to_csv


def read_back(value):
    _, [cell] = csv.reader(io.StringIO(to_csv([{"a": value}], ["a"]), newline=""))
    return cell


def test_columns_keep_their_order_and_vectors_take_three():
    rows = [
        {"object": "Wall", "hit": True, "point": [1.0, -2.5, 0.0], "face": -1, "unlisted": 1},
        {"object": None, "hit": False, "point": None, "face": None},
    ]
    assert to_csv(rows, ["hit", "point", "object", "face"], vectors={"point"}) == (
        "hit,point_x,point_y,point_z,object,face\ntrue,1.0,-2.5,0.0,Wall,-1\nfalse,,,,,\n"
    )


def test_no_rows_leave_the_header():
    assert to_csv([], ["time", "at"], vectors=["at"]) == "time,at_x,at_y,at_z\n"


@pytest.mark.parametrize(
    "name", ["=SUM(A1)", "+1", "-2+3", "@A1", "\tx", "\rx", " =1", '=A("b",1)']
)
def test_a_formula_stays_text(name):
    assert read_back(name) == f"'{name}"


@pytest.mark.parametrize("name", ["a,b", 'a "b"', "a\nb", "a\rb", "a;b", "Tür", "a=b", ""])
def test_other_text_is_unchanged(name):
    assert read_back(name) == name


@given(st.floats(allow_nan=False))
def test_floats_round_trip(value):
    assert float(read_back(value)) == float(read_back(np.float64(value))) == value
