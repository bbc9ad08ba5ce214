"""What every writer does about a full disk, a kill, permissions, links and another writer.

A limit on the size of files stands for the first two. Past it a write fails; or, if the signal that
comes with that is not ignored, the process dies there and then.
"""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import bpy
import pytest

from reference.batches import CHILD_ENVIRONMENT, DOWN, TIMEOUT_SECONDS
from reference.permissions import assert_plain, share_with_group, umask
from reference.scenes import save
from reference.systems import IS_WINDOWS, needs_full_disk, needs_links, needs_modes
from reference.writers import WRITERS, contents, hidden_in, write_inputs

if not IS_WINDOWS:
    import resource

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
    write_inputs()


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


@needs_full_disk
@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk(writer, command):
    earlier, size = written_by(command, WRITERS[writer])
    for room in (size // 2, size * 98 // 100):
        with room_for(room):
            status, _, said = command(*WRITERS[writer].split())
        assert (status, contents() == earlier) == (2, True), said
        assert "hitscan: error: " in said


@pytest.mark.processes
@needs_full_disk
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
    assert [(each.filepath[2:], each.is_missing) for each in bpy.data.libraries] == [
        (str(Path("../in.blend")), False)
    ]


@pytest.mark.processes
@needs_full_disk
def test_a_batch_whose_records_do_not_fit_keeps_those_that_it_has(command):
    line = "trace", "in.blend", *DOWN, "--fan", 9, "--batch", "--state", "out", "--json"
    earlier, size = written_by(command, " ".join(map(str, line)))
    with room_for(size - 100):  # the child's answer, which is shorter, still fits
        status, _, said = command(*line, "--force")
    assert (status, "results cannot be kept" in said, contents() == earlier) == (2, True, True)


@pytest.mark.processes
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a device that is always full")
def test_a_result_that_cannot_be_printed_is_an_error():
    line = [sys.executable, "-m", "hitscan", "trace", "in.blend", *DOWN, "--json"]
    with Path("/dev/full").open("w") as full:
        streams = {"stdout": full, "stderr": subprocess.PIPE, "text": True}
        ended = subprocess.run(
            line, env=CHILD_ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=False, **streams
        )
    assert ended.returncode == 2
    assert ended.stderr.endswith("the result cannot be printed: No space left on device\n")


@needs_modes
def test_everything_has_the_permissions_of_its_folder(command):
    Path("out/own.blend").unlink()
    share_with_group(Path("out"), 4001)
    lines = [line for line in WRITERS.values() if "own.blend" not in line and "packed" not in line]
    lines += [
        "export in.blend --engine unity --out out/unity",
        "trace in.blend --batch --from 0 0 9 --to 0 0 0 --state out/state",
    ]
    with umask(0o077):
        for line in lines:
            assert command(*line.split())[0] in {0, 1}
        written = [*Path("out").rglob("*")]
        assert_plain(written)
    suffixes = ".blend .fbx .glb .usdc .exr .json .html .cs .gd .import .record"
    assert {each.suffix for each in written} == {"", *suffixes.split()}


@needs_links
@pytest.mark.parametrize("writer", ["blend", "glb", "large exr", "html"])
def test_an_output_that_is_a_link_has_its_target_written(writer, command):
    Path("out/own.blend").unlink()
    Path("far").mkdir()
    names = [each.name for each in written_by(command, WRITERS[writer])[0]]
    for name in names:
        Path("out", name).unlink()
        Path("out", name).symlink_to(f"../far/other {name}")
    assert command(*WRITERS[writer].split())[0] in {0, 1}
    assert {each.name: each.is_symlink() for each in contents()} == dict.fromkeys(names, True)
    assert {each.name for each in contents("far")} == {f"other {name}" for name in names}
    assert hidden_in(".") == []


@needs_links
@pytest.mark.parametrize("writer", ["blend", "probes", "html"])
def test_an_output_that_is_a_link_to_the_input_is_refused(writer, command):
    line, earlier = WRITERS[writer].split(), Path("in.blend").read_bytes()
    Path(line[-1]).symlink_to("../in.blend")
    status, _, said = command(*line)
    assert (status, "the input" in said, Path("in.blend").read_bytes()) == (2, True, earlier)


@pytest.mark.processes
def test_a_command_that_saves_while_another_is_saving_the_same_file(command):
    other = [sys.executable, "-m", "hitscan", *WRITERS["blend"].replace("box", "sphere").split()]
    statuses = []

    def run_the_other(*_file):
        statuses.append(subprocess.run(other, env=CHILD_ENVIRONMENT, check=False).returncode)

    bpy.app.handlers.save_post.append(bpy.app.handlers.persistent(run_the_other))
    try:
        statuses.append(command(*WRITERS["blend"].split())[0])
    finally:
        bpy.app.handlers.save_post.remove(run_the_other)
    bpy.ops.wm.open_mainfile(filepath=str(Path("out/a.blend").resolve()))
    assert (statuses, "Ball.box" in bpy.data.objects, hidden_in(".")) == ([0, 0], True, [])
