"""Which files a batch takes, where their outputs go, and when a result still stands."""

import os
import struct
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitscan.errors import InputError
from hitscan.formats.companions import referenced_files
from hitscan.jobs.batch.discovery import find_files
from hitscan.jobs.batch.naming import check_outputs, outputs_for
from hitscan.jobs.batch.programs import this_blender
from hitscan.jobs.batch.records import (
    RecordHeader,
    ResultRecord,
    delete_old_records,
    make_state_folder,
)
from hitscan.jobs.batch.stamps import is_unchanged, stamp_of
from hitscan.jobs.batch.tasks import BatchConfig, FileStatus, FileTask


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paths(text):
    return [*map(Path, text.split())]


def make(text):
    for path in paths(text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def planned(given, out, ending=".blend", *, overwrite=False):
    files, _ = find_files(paths(given), Path(out))
    outputs = outputs_for(files, paths(given), Path(out), ending)
    check_outputs(files, outputs, paths(given), Path(out), overwrite=overwrite)
    return outputs


def test_a_search():
    make("p/B.GLB p/a.blend p/a.blend1 p/a.png p/.a.blend p/.git/a.obj p/c/d.fbx p/out/a.blend")
    Path("p/c/up").symlink_to("..")
    Path("empty").mkdir()
    assert find_files(paths("gone.obj p empty p/c/../a.blend p/.a.blend"), Path("p/out")) == (
        paths("gone.obj p/a.blend p/B.GLB p/c/d.fbx p/.a.blend"),
        ["empty holds no .blend, glTF, FBX, OBJ or USD file"],
    )


@pytest.mark.parametrize(
    ("given", "ending", "expected"),
    [
        ("x", ".blend", "a.blend a_glb.blend s/b.blend s.blend"),
        ("x", "", "a_blend a_glb s/b s_obj"),
        ("x/s y", "/sky.exr", "x/s/b/sky.exr y/a/sky.exr"),
        ("x/a.glb y/a.glb", ".json", "x/a.json y/a.json"),
        ("x/s/b.obj", ".blend", "b.blend"),
        ("...glb a.blend.glb", "", "_. a_blend"),
    ],
)
def test_outputs_mirror_the_inputs(given, ending, expected):
    make("x/a.glb x/a.blend x/s.obj x/s/b.obj y/a.glb")
    assert planned(given, "out", ending) == [Path("out", each) for each in paths(expected)]


NAMES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "a/", "a_glb/", "a.blend/"]),
    st.sampled_from(["a", "A", "a_glb", "a_glb-2", "a.glb", "a.blend", "\u00e9", "e\u0301"]),
    st.sampled_from([".glb", ".GLB", ".blend"]),
)


@given(st.lists(NAMES, min_size=1, unique=True), st.sampled_from(["", ".blend", ".json"]))
def test_no_output_is_another_or_lies_in_one_on_any_file_system(names, ending):
    outputs = outputs_for([*map(Path, names)], [Path()], Path("out"), ending)
    folded = {Path(str(each).lower().replace("e\u0301", "\u00e9")) for each in outputs}
    assert len(folded) == len(names)
    assert not folded & {parent for each in folded for parent in each.parents}


@pytest.mark.parametrize(
    ("given", "out", "ending", "message"),
    [
        ("x", "x", ".blend", "add --overwrite"),
        ("y", "y", ".blend", "taken for an input the next time"),
        ("y", "y", "", "taken for an input the next time"),
        ("z/a.glb z/o/a.blend", "z/o", ".blend", "could replace"),
        ("z/a.glb z/o/a/b.fbx", "z/o", "", "could replace"),
        ("x", "y/a.glb", "", "is a file"),
    ],
)
def test_no_output_replaces_an_input_or_becomes_one(given, out, ending, message):
    make("x/a.blend y/a.glb")
    with pytest.raises(InputError, match=message):
        planned(given, out, ending)


def test_outputs_beside_their_inputs():
    make("x/a.blend x/.b.blend y/a.glb")
    assert planned("x x/.b.blend", "x", overwrite=True) == paths("x/a.blend x/.b.blend")
    assert planned("y", "y", ".json") == paths("y/a.json")
    assert planned("y/a.glb", "y") == paths("y/a.blend")


@pytest.mark.wine
def test_a_stamp_follows_content_and_not_time():
    path = Path("a")
    assert is_unchanged(path, stamp_of(path))
    path.write_text("one")
    stamp = stamp_of(path)
    assert not is_unchanged(path, None)
    os.utime(path, (5, 5))
    assert is_unchanged(path, stamp)
    time.sleep(0.05)  # longer than a tick of the file system's clock
    path.write_text("two")
    os.utime(path, ns=(stamp.modified, stamp.modified))
    assert not is_unchanged(path, stamp)
    path.unlink()
    assert not is_unchanged(path, stamp)


def test_a_record_that_is_damaged_or_long_unused_is_dropped(tmp_path):
    state = tmp_path / "state"
    make_state_folder(state)
    record = ResultRecord(BatchConfig((), "", state), FileTask(Path("\udcff\n.obj"), None))
    rest = b'{"text": "hit", "document": {"a": 1}}\n{"picture": "..."}\n'
    record.write(RecordHeader(FileStatus.FAILED, errors=["\udcff"]), rest)
    delete_old_records(state)
    assert (record.header().errors, record.result(), record.attachments()) == (
        ["\udcff"],
        ("hit", {"a": 1}),
        {"picture": "..."},
    )
    [path] = state.glob("*.record")
    whole = path.read_bytes()
    assert record.is_intact()
    for damaged in (whole[:-1], whole.replace(b'"a": 1', b'"a": 2'), whole[:9], b""):
        path.write_bytes(damaged)
        assert not record.is_intact()
    make("state/mine.log")
    for each in state.iterdir():
        os.utime(each, (5, 5))
    delete_old_records(state)
    assert sorted(each.name for each in state.iterdir()) == [".gitignore", "mine.log"]


def test_the_files_that_a_gltf_or_an_obj_names():
    text = b'{"buffers": [{}, {"uri": "my%20a.bin"}], "images": [{"uri": "data:,"}, {"uri": "i"}]}'
    Path("a.gltf").write_bytes(text)
    Path("a.glb").write_bytes(struct.pack("<4s8xI4s", b"glTF", len(text), b"JSON") + text + b"\xff")
    Path("a.obj").write_bytes(b"mtllib my kit.mtl\r\nv 0 0 0\r\n")
    assert [
        [each.name for each in referenced_files(path)] for path in paths("a.gltf a.glb a.obj")
    ] == [
        ["my a.bin", "i"],
        ["my a.bin", "i"],
        ["my kit.mtl", "a.mtl"],
    ]


def test_a_child_blender_loads_the_same_extensions_and_runs_no_script():
    line = "--factory-startup --python x.py --addons mine -c hitscan trace --addons other"
    command, _ = this_blender("blender", "4.5", line.split()).command_line(3)
    expected = "blender --factory-startup --addons mine --threads 3 --command hitscan"
    assert command == expected.split()
