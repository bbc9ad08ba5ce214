"""Ctrl+C ends a command with status 130 and nothing left behind, wherever it comes."""

import subprocess
import sys
from pathlib import Path

import pytest

from reference.batches import CHILD_ENVIRONMENT, TIMEOUT_SECONDS
from reference.writers import WRITERS, contents, hidden_in, write_inputs

pytestmark = pytest.mark.processes

IN_AN_EVENT = """
import runpy, signal, sys

def interrupt(event, arguments, sent=[]):
    if event == {!r} and str(arguments[0]).endswith({!r}) and not sent:
        sent.append(True)
        signal.raise_signal(signal.SIGINT)

sys.addaudithook(interrupt)
runpy.run_module("hitscan", run_name="__main__")
"""
IN_A_HANDLER = """
import runpy, signal, bpy

interrupt = bpy.app.handlers.persistent(lambda *_: signal.raise_signal(signal.SIGINT))
bpy.app.handlers.{}.append(interrupt)
runpy.run_module("hitscan", run_name="__main__")
"""
MOMENTS = {
    "importing Hitscan": ("blend", IN_AN_EVENT.format("import", "hitscan.cli.main")),
    "starting bpy": ("blend", IN_AN_EVENT.format("import", "bl_operators")),
    "opening": ("blend", IN_A_HANDLER.format("load_post")),
    "saving": ("its own input", IN_A_HANDLER.format("save_post")),
    "in Blender's exporter": ("glb", IN_AN_EVENT.format("open", "Ball.glb")),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_an_interrupted_command(moment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    (temporary := tmp_path / "temporary").mkdir()
    (writer, program), earlier = MOMENTS[moment], contents()
    ended = subprocess.run(
        [sys.executable, "-c", program, *WRITERS[writer].split()],
        env=CHILD_ENVIRONMENT | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert (ended.returncode, ended.stdout) == (130, b""), ended.stderr
    assert b"Traceback" not in ended.stderr
    assert (contents() == earlier, hidden_in(Path()), [*temporary.iterdir()]) == (True, [], [])


UNGUARDED_IMPORTS = """
import _signal, sys

def note(event, arguments):
    if event == "import" and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        print("unguarded", arguments[0], flush=True)

_signal.signal(_signal.SIGINT, _signal.default_int_handler)
sys.addaudithook(note)
from hitscan.cli.console import main
main()
"""


def test_no_library_is_loaded_before_ctrl_c_is_handled():
    command = [sys.executable, "-c", UNGUARDED_IMPORTS, "--version"]
    output = subprocess.check_output(
        command, env=CHILD_ENVIRONMENT, timeout=TIMEOUT_SECONDS, text=True
    )
    names = {line.split()[1] for line in output.splitlines() if line.startswith("unguarded")}
    assert {each.partition(".")[0] for each in names} - {*sys.builtin_module_names} == {"hitscan"}
