"""A studio's TOML file."""

import re
from pathlib import Path

import pytest

from hitscan.cli.main import parse_command_line
from hitscan.errors import InputError

STUDIO = """\
jobs = 4
timeout = 90.5

[trace]
from = [0, 0, 1e3]
to = [0, 0, -5]
ini = "Config/Défaut.ini"
ignore = ["Sky", "-Fog"]
unload = [[0, 0, 0], [1, 0, 0]]
object-types = ["WorldStatic", "Pawn"]
match_unreal = false
csv = true

[colliders]
jobs = 2
shape = "Hull"
no-adopt = true
out = "made"

[bake]
samples = 16
out = "baked"

[bake.probes]
samples = 512
at = [1, 2, 3]
"""


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.setenv("HITSCAN_SETTINGS", str(tmp_path / "studio.toml"))

    def call(line, text=STUDIO, encoding="utf-8"):
        (tmp_path / "studio.toml").write_bytes(text.encode(encoding))
        return parse_command_line("hitscan", line.split()).options

    return call


def test_it_means_what_the_flags_would(options, tmp_path):
    line = f"""trace a.glb --settings= --jobs 4 --timeout 90.5 --from 0 0 1000 --to 0 0 -5
        --ini {tmp_path}/Config/Défaut.ini --ignore Sky --ignore=-Fog --unload 0 0 0 --unload 1 0 0
        --object-types WorldStatic,Pawn --no-match-unreal --csv"""
    assert vars(options("trace a.glb")) | {"settings": ""} == vars(options(line))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_it_reads_the_same_however_it_was_saved(options, encoding):
    assert options("trace a", STUDIO.replace("\n", "\r\n"), encoding) == options("trace a")


def test_a_table_outranks_those_around_it(options, tmp_path):
    colliders, probes = options("colliders a"), options("bake probes a")
    assert (colliders.jobs, colliders.shape, colliders.adopt) == (2, "hull", False)
    assert (probes.jobs, probes.probe_samples, probes.at) == (4, 512, [[1, 2, 3]])
    assert (options("bake shadows a").samples, options("bake sky").out) == (16, tmp_path / "baked")


def test_the_command_line_outranks_it(options):
    given = options("trace a --jobs 1 --ignore Rain --channel Pawn --match-unreal --json")
    assert (given.jobs, given.ignore, given.match_unreal) == (1, ["Rain"], True)
    assert (given.channel, given.object_types, given.csv) == ("Pawn", None, False)
    assert options("colliders a --out here").out == Path("here")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jbos = 2", "unknown key 'jbos'; did you mean 'jobs'?"),
        ("workers = 2", "unknown key 'workers'; did you mean '"),
        ("[colliders]\nMaxShapes = 2", "[colliders] has an unknown key 'MaxShapes'; did you mean "),
        ("[export]\nengin = 'usd'", "did you mean 'engine'?"),
        ("[colider]", "unknown table 'colider'; did you mean 'colliders'?"),
        ("[bake.skies]", "did you mean 'sky'?"),
        ("tolerance = 0.1", "move it under [check] or [colliders]"),
        ("trace = true", "write [trace] above its keys"),
        ("jobs = 1.5", "'jobs': '1.5' is not a whole number"),
        ("jobs = [1]", "takes text or a number"),
        ("force = 'yes'", "takes true or false"),
        ("[export]\nengine = 'cry'", "'export.engine': takes one of unreal, godot, unity, usd"),
        ("[trace]\nfrom = [1, 2]", "takes a list of 3 values"),
        ("[simulate]\nframes = 9\nsettle = true", "cannot go with 'frames'"),
        ("[colliders]\nmax-shapes = 1\nmax_shapes = 2", "is set twice"),
        ('state = "C:\\temp"', "in 'single quotes'"),
        ('state = "C:\\Studio"', "in 'single quotes'"),
        ("\njobs: 4", "(at line 2, column 5) in 'jobs: 4'"),
        ("a = " + "[" * 5000, "studio.toml is not"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_in_any_table_is_named(options, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        options("trace a", text)
    assert "studio.toml" in str(raised.value)
