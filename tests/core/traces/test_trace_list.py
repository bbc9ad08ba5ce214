"""Trace lists read the same however they were saved, or are refused with the cause."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hitscan
from hitscan.errors import InputError
from hitscan.formats import trace_list
from hitscan.formats.shape_spec import ShapeSpec, parse_shape
from hitscan.formats.text import read_text
from hitscan.formats.trace_list import TraceRow, read_traces

HEADER, ROW = "start_x,start_y,start_z,end_x,end_y,end_z", "0,-1.5,2,1234.5,0,1"
START, END = (0, -1.5, 2), (1234.5, 0, 1)
SEMICOLONS, POINTS = HEADER.replace(",", ";"), '"start": [0, -1.5, 2], "end": [1234.5, 0, 1]'
FULL = (
    f"Name,{HEADER},Shape,Rot Z,Channel,Profile,Object Types,Ignore,Multi,Trace Complex\n"
    f'Tür,{ROW},"box:1,2,3",90,Camera,Pawn,"Pawn, Vehicle","A, left; B",Yes,0\n,{ROW}\n'
)
OPTIONS = ShapeSpec("box", (1, 2, 3)), (0, 0, 90), "Camera", "Pawn", ("Pawn", "Vehicle")
OPTIONS += ("A, left", "B"), True, False


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list.txt"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_traces(path)

    return read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "cp1252"]
    + [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")],
)
def test_every_column_in_every_encoding(read, encoding, ending):
    assert read(FULL.replace("\n", ending).encode(encoding)) == [
        TraceRow("line 2", "Tür", START, END, *OPTIONS),
        TraceRow("line 3", "", START, END),
    ]


def test_every_key_in_json(read):
    full = {"NAME": "Tür", "From": START, "To": END, "shape": "box:1,2,3", "rotation": [0, 0, 90]}
    full |= {"channel": "Camera", "profile": "Pawn", "objectTypes": "Pawn,Vehicle", "note": {}}
    full |= {"ignore": ["A, left", "B"], "multi": True, "complex": 0}
    assert read(json.dumps({"Traces": [full, {"start": START, "end": END, "shape": None}]})) == [
        TraceRow("entry 1", "Tür", START, END, *OPTIONS),
        TraceRow("entry 2", "", START, END),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"{SEMICOLONS}\n0;-1,5;2;1234,5;0;1",
        f"sep=;\n{SEMICOLONS}\n0;\u22121,500;2;1.234,5;0;1",
        f"{SEMICOLONS};;\n;;;\n 0 ; -1,5 ; 2 ; 1\u00a0234,5 ; 0 ; 1 ;;;;",
        f'{HEADER}\n0,"-1,5",2,"1234,5",0,1',
        f'{HEADER}\n0, -1.500, +2, "1,234.5" , 0, 1E0',
        f"[Level 1], from start to end\nName,Cellar\n\n{HEADER}\n# a note\n{ROW}\n{HEADER}\n",
        "Start X (m)\tSTART Y\tstart.z\tto x\tTo-Y\tz end\n0\t-1,5\t2\t1234,5\t0\t1",
        "x2,y2,z2,comment,x1,y1,z1\n1234.5,0,1,fine,0,-1.5,2",
        f",x0,y0,z0,x1,y1,z1\n7,{ROW}",
        'from,to\n"(0, -1.5, 2)","1234.5,0,1"',
        "start;end\n0 -1,5 2;1234,5, 0, 1",
        ROW,
        f"Sight lines\n# metres\n{ROW},,\n",
        "0;-1,5;2;1234,5;0;1",
        "  0   -1,5  2  1234,5 0 1 ",
        f"[{{{POINTS}}}]",
        '[{"start": {"X": 0, "Y": -1.5, "Z": 2}, "end": "1234.5 0 1"}]',
        '[{"start": [0, "-1,5", 2], "end_x": 1234.5, "end_y": 0, "end_z": 1}]',
    ],
)
def test_one_trace_however_it_is_written(read, text):
    [row] = read(text)
    assert row == TraceRow(row.location, "", START, END)


def test_names_and_places(read):
    rows = read(f'Title\nid,name,{HEADER}\n\n#1,,{ROW}\n2,"two\nlines",{ROW}\n3,c,{ROW}')
    found = [(row.location, row.name) for row in rows]
    assert found == [("line 4", "#1"), ("line 5", "two\nlines"), ("line 7", "c")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no traces"),
        (HEADER, "holds no traces"),
        (f"{HEADER}\n\n0,NaN,0,1,1,1", "line 3, start_y: 'NaN' is not a finite number"),
        (f"{HEADER}\n0,1e999,0,1,1,1", "'1e999' is not a finite"),
        (f"{HEADER}\n0,0,0,1,1", "line 2, end_z: the value is missing"),
        (f"{HEADER}\n0,5,0,0,1,1,7", "line 2: '7' is past the last column"),
        (f'{HEADER}\n0.5,0,0,"2,500",1,1', "line 2, end_x: '2,500' is ambiguous; write 2500"),
        (f"{SEMICOLONS}\n0,5;0;0;2.500;1;1", "'2.500' is ambiguous"),
        (f"{SEMICOLONS}\n0;0;0;2.500;1;1", "'2.500' is ambiguous"),
        (f"{SEMICOLONS}\n0;0;0;2,500;1;1", "'2,500' is ambiguous"),
        (f"#DIV/0!,0,0,1,1,1\n{ROW}", "line 1, start_x: '#DIV/0!'"),
        (f"0 0 0 1 1 1\n{ROW}", "line 2, start_x"),
        (f"name,{HEADER}\na,{ROW}\nTotal,{ROW}", "line 3: 'Total' looks like sums"),
        (f"a,b,c,d,e,f\n{ROW}", "line 1: found 'a,b,c,d,e,f', and no header"),
        (f"{HEADER},chanel\n{ROW},Camera", "line 1: 'chanel' is unknown; did you mean 'channel'"),
        (HEADER.replace("start_y", "strat_y"), "did you mean 'start_y'"),
        (HEADER.replace(",end_z", ""), "line 1: there is no end_z"),
        (f"{HEADER},x1", "'start_x' and 'x1' both give start_x"),
        (f"{HEADER},start", "both start and start_x"),
        ("start (cm),end (cm)", "is in cm; convert it to metres"),
        ('start,end\n"1,5 2",1 2 3', "line 2, start: '1,5 2' is not three numbers"),
        (f"{HEADER},multi\n{ROW},maybe", "line 2, multi: 'maybe' is neither yes nor no"),
        (f"{HEADER},shape\n{ROW},cone:1", "line 2, shape: the shape 'cone:1' is unknown"),
        (f'{HEADER},name\n{ROW},"a\n{ROW},b\n', "line 2: a quote is never closed"),
        (f"[\n{{{POINTS}}}\n{{}}]", "line 3: bad JSON"),
        (f"[{{{POINTS}}}, 4]", "entry 2: 4 is not a trace"),
        (f'[{{{POINTS}, "start": 1}}]', "entry 1: 'start' and 'start' both"),
        (f'[{{{POINTS}, "ignore": {{}}}}]', "entry 1, ignore: .* is not text"),
        ('[{"start": [0, NaN, 0], "end": [1, 1, 1]}]', "entry 1, start_y: nan is not a finite"),
        ('[{"start": [0, true, 0], "end": [1, 1, 1]}]', "True is not a finite"),
        pytest.param(f'[{{"start": [0, 0, {"9" * 5000}], "end": 1}}]', "inf is not", id="long"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('{"rays": []}', "expected one list"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        (bytes(range(256)), "binary"),
        (HEADER.encode("utf-16")[:-1], "damaged"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=rf"list\.txt.*{message}"):
        read(content)


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "big").write_bytes(b" " * (2**20 + 1))
    for name, message in {"none": "no file", "": "folder", "big": "1 MB", "\0": "cannot"}.items():
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name, max_megabytes=1)


def test_too_many_traces(read, monkeypatch):
    monkeypatch.setattr(trace_list, "MAX_TRACES", 2)
    assert len(read(f"{ROW}\n" * 2)) == 2
    with pytest.raises(InputError, match="line 3: the limit is 2 traces"):
        read(f"{ROW}\n" * 9)


@pytest.mark.parametrize(
    ("text", "kind", "sizes"),
    [
        (" Line ", "line", ()),
        ("sphere:0", "sphere", (0,)),
        ("SPHERE: 0,5", "sphere", (0.5,)),
        ("box:1,2.125,3", "box", (1, 2.125, 3)),
        ("box:0,5 x 1,250 x 3", "box", (0.5, 1.25, 3)),
        ("box(1, 2, 3)", "box", (1, 2, 3)),
        ("capsule:0,34;0,88", "capsule", (0.34, 0.88)),
        ("capsule 1 1", "capsule", (1, 1)),
    ],
)
def test_shapes(text, kind, sizes):
    assert parse_shape(text) == ShapeSpec(kind, sizes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "unknown"),
        ("sphere", "write sphere:R"),
        ("line:1", "no size"),
        ("box:1,2", "write box:X,Y,Z"),
        ("capsule:0,34,0,88", "wrong number"),
        ("sphere:-1", "negative"),
        ("sphere:inf", "not a finite"),
        ("sphere:1,500", "ambiguous"),
        ("capsule:1,0.5", "less than its radius"),
    ],
)
def test_bad_shapes(text, message):
    with pytest.raises(InputError, match=message):
        parse_shape(text)


def test_the_core_is_not_loaded():
    code = (
        "import sys, hitscan.formats.trace_list, hitscan.formats.hit_table;"
        "assert 'hitscan.core' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(hitscan.__file__).parents[1], check=True)


PIECES = st.sampled_from([*',;\t\n "#.-[]{}:1e', "sep=", "start", "box:", "nan", HEADER, ROW, FULL])
NOISE = st.lists(PIECES | st.text(max_size=2), max_size=12).map("".join)
KEYS = st.sampled_from(["start", "end", "rotation", "rx", "x", "shape", "ignore", "multi", "name"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | NOISE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@given(st.binary(), NOISE, st.integers(0, len(FULL)), KEYS, VALUES)
def test_any_input_is_read_or_refused(read, data, noise, at, key, value):
    entry = json.dumps([{"start": START, "end": END, key: value}])
    for content in (data, noise, FULL[:at] + noise + FULL[at:], entry):
        with contextlib.suppress(InputError):
            read(content)
    with contextlib.suppress(InputError):
        parse_shape(f"box:{noise}")
