"""A full disk, or a kill in the middle of a write, costs no file and leaves no half of one.

A limit on the size of files stands for both. Past it a write fails; or, if the signal that comes
with that is not ignored, the process dies there and then.
"""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import bpy
import pytest

from reference.batches import CHILD_ENVIRONMENT, DOWN, TIMEOUT_SECONDS
from reference.scenes import add, cube, link, save

resource = pytest.importorskip("resource")

WRITERS = {
    "blend": "colliders in.blend --shape box --out out/a.blend",
    "compressed blend": "colliders packed.blend --shape box --out out/a.blend",
    "its own input": "colliders out/own.blend --shape box --out out/own.blend --overwrite",
    "fbx": "export in.blend --engine unreal --object Ball --out out",
    "glb": "export in.blend --engine godot --object Ball --out out",
    "usd": "export in.blend --engine usd --object Ball --out out",
    "small exr": "bake brdf --size 16 --out out/a.exr",
    "large exr": "bake sky --size 128 --out out/a.exr",
    "shadow maps": "bake shadows in.blend --sun-size 64 --camera 9 0 9 --look-at 0 0 0 --out out",
    "probes": "bake probes in.blend --grid 2 2 2 --samples 16 --out out/a.json",
    "html": "check in.blend --start 0 0 90 --html out/a.html",
}
KILLED = """
import resource, signal, sys
import bpy
from hitscan.cli import console

signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop()),) * 2)
console.main()
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_inputs(_empty_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    cube("Floor", (0, 0, -2), scale=(3, 3, 1))
    link("Sun", bpy.data.lights.new("Sun", "SUN"))
    save(tmp_path / "in.blend", compress=False)
    save(tmp_path / "packed.blend", compress=True)
    save(tmp_path / "out/own.blend", compress=True)


def contents():
    return {each: each.read_bytes() for each in Path("out").rglob("*") if each.is_file()}


def written_by(command, line):
    """The files in the folder after a run, and the size of the largest that it wrote."""
    before = contents()
    assert command(*line.split())[0] in {0, 1}
    after = contents()
    return after, max(len(data) for path, data in after.items() if data not in before.values())


@contextlib.contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk(writer, command):
    earlier, size = written_by(command, WRITERS[writer])
    for room in (size // 2, size * 98 // 100):
        with room_for(room):
            status, _, said = command(*WRITERS[writer].split())
        assert (status, contents() == earlier) == (2, True), said
        assert "hitscan: error: " in said


@pytest.mark.processes
@pytest.mark.parametrize("writer", ["its own input", "glb", "shadow maps"])
def test_a_kill_in_the_middle_of_a_write(writer, command):
    earlier, size = written_by(command, WRITERS[writer])
    line = [sys.executable, "-B", "-c", KILLED, *WRITERS[writer].split(), str(size * 9 // 10)]
    ended = subprocess.run(
        line, env=CHILD_ENVIRONMENT, capture_output=True, timeout=TIMEOUT_SECONDS, check=False
    )
    left = contents()
    drafts = left.keys() - earlier.keys()
    assert (ended.returncode, earlier.items() <= left.items()) == (-signal.SIGXFSZ, True)
    assert {each.parts[1][0] for each in drafts} == {"."}
    command(*WRITERS[writer].split())
    assert not drafts & contents().keys()


def test_a_saved_file_finds_its_library_and_keeps_the_one_that_it_replaces(command, tmp_path):
    with bpy.data.libraries.load(str(tmp_path / "in.blend"), link=True) as (_, linked):
        linked.objects = ["Floor"]
    bpy.context.collection.objects.link(linked.objects[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.file.make_paths_relative()
    save(tmp_path / "level.blend")
    line, former = ("colliders", "level.blend", "--shape", "box", "--out"), contents()
    status, _, said = command(*line, "in.blend")
    assert (status, "is linked by the input" in said) == (2, True)
    assert command(*line, "out/own.blend")[0] == 0
    assert Path("out/own.blend1").read_bytes() == former[Path("out/own.blend")]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/own.blend"))
    assert [(each.filepath, each.is_missing) for each in bpy.data.libraries] == [
        ("//../in.blend", False)
    ]


@pytest.mark.processes
def test_a_batch_whose_records_do_not_fit_keeps_those_that_it_has(command):
    line = "trace", "in.blend", *DOWN, "--fan", 9, "--batch", "--state", "out", "--json"
    earlier, size = written_by(command, " ".join(map(str, line)))
    with room_for(size - 100):  # the child's answer, which is shorter, still fits
        status, _, said = command(*line, "--force")
    assert (status, "results cannot be kept" in said, contents() == earlier) == (2, True, True)


@pytest.mark.processes
@pytest.mark.skipif(sys.platform != "linux", reason="a device stands for the full disk")
def test_a_result_that_cannot_be_printed_is_an_error():
    line = [sys.executable, "-m", "hitscan", "trace", "in.blend", *DOWN, "--json"]
    with Path("/dev/full").open("w") as full:
        streams = {"stdout": full, "stderr": subprocess.PIPE, "text": True}
        ended = subprocess.run(
            line, env=CHILD_ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=False, **streams
        )
    assert ended.returncode == 2
    assert ended.stderr.endswith("the result cannot be printed: No space left on device\n")
