"""Each parser that Hitscan has, with samples to damage. One must give a result or an InputError.

Where a result can be wrong in itself, as with a NaN, the function that reads it asserts that too.
"""

import base64
import contextlib
import functools
import io
import json
import math
import random
import struct
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hitscan.cli import main
from hitscan.core import VoxelGrid
from hitscan.errors import InputError
from hitscan.formats import (
    blend,
    companions,
    foreign_names,
    obj,
    shape_spec,
    trace_list,
    unreal_ini,
)
from hitscan.jobs.batch.discovery import real
from hitscan.jobs.batch.records import Header, Record
from hitscan.jobs.batch.tasks import Ending, Job, Order

from .mutations import damaged, stretched

TABLE = """Sight lines
Name,Start X (m),start_y,start_z,end_x,end_y,end_z,Shape,Rot Z,Channel,Ignore,Multi,Note
Tür,0,-1.5,2,1234.5,0,1,"box:1,2,3",90,Camera,"A, left; B",Yes,ok
# the vent
Vent,0,2,0.5,5,2,0.5,sphere:0.2,,,,no,
"""
TABLES = [TABLE, "sep=;\nfrom;to\n(0 1,5 2);1.234,5 0 1\n", "0 0 1 5 0 1\n1 2 3 4 5 6\n"]
JSON_LIST = """{"traces": [
{"name": "Door", "start": [0, 0, 1.7], "end": {"x": 5, "y": 0, "z": "1,7"}, "note": "ok"},
{"from": "0 0 1", "to": [1, 1, 1], "shape": "capsule:0.3,0.9", "ignore": ["A"], "multi": true}
]}"""
INI = """[/Script/Engine.CollisionProfile]
-Profiles=(Name="Trigger",CollisionEnabled=QueryOnly,CustomResponses=,bCanModify=False)
+Profiles=(Name="Glass",CollisionEnabled=QueryOnly,ObjectTypeName="Shard",HelpMessage="A \\"b\\"",\
CustomResponses=((Channel="Laser",Response=ECR_Overlap),(Channel="Camera",Response=ECR_Ignore)))
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel1,bTraceType=True,Name="Laser")
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel2,DefaultResponse=ECR_Ignore,Name="Shard")
+EditProfiles=(Name="Pawn",CustomResponses=((Channel="Beam"))) ; by its former name
+CollisionChannelRedirects=(OldName="Beam",NewName="Laser")
+ProfileRedirects=(OldName="Window",NewName="Glass")
"""
SETTINGS = """jobs = 4
timeout = 90.5
shard = "1/2"
bake.sky.size = 64

[trace]
from = [0, 0, 1e3]
to = [0, 0, -5]
shape = "sphere:0.5"
ini = "~/Config/DefaultEngine.ini"
ignore = ["Sky", "-Fog"]
unload = [[0, 0, 0], [1, 0, 0]]
object-types = ["WorldStatic", "Pawn"]
match_unreal = false

[check]
player = "Unity"
"""
COMMAND_LINES = [
    "trace a.glb --from 0 0 -1e3 --to 0 0 1 --shape=box:1,2,3 --fan 30 --count 9 --ignore A --csv",
    "bake shadows a.glb b.glb --out maps --splits 8 30 --shard 1/2 --jobs 2 --timeout 9 --frame 3",
    "check a.glb --start 0 0 0 --no-audit --player unity --tolerance 0.1 --json",
]
OBJ = "mtllib my kit.mtl\no A\nv 0 0 0\nv 1 0 0\nv 0 1 \\\n0\nvt 0 0\nf 1/1 2/1 -1/1\nf 1 2 3 # b\n"
GLTF = '{"buffers": [{"uri": "my%20a.bin"}], "images": [{"uri": "data:,"}, {"uri": "i.png"}, {}]}'
NAMES = ["UCX_Wall_01.001", "ubx_Crate", "Floor-convcolonly.002", "Door$col_3"]


class Parser(NamedTuple):
    """`read` takes a sample, or what has been made of one, and a folder for its files."""

    samples: Callable[[], list]
    read: Callable[[bytes, Path], object]
    longest: int
    """The bytes that a sample may be stretched to."""


def _file(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def _text(data):
    """As Python takes a command line."""
    return data.replace(b"\0", b"").decode(errors="surrogateescape")


def _traces(data, folder):
    for row in trace_list.read_traces(_file(folder, "list", data)):
        assert all(map(math.isfinite, (*row.start, *row.end, *(row.rotation or ()))))
        row.name.encode()


def _ini(data, folder):
    settings, _ = unreal_ini.read_collision_settings(_file(folder, "a.ini", data))
    assert all(each.object_type.is_object_type for each in settings.profiles)


def _shape(data, _folder):
    assert all(0 <= size < math.inf for size in shape_spec.parse_shape(_text(data)).sizes)


def _settings(data, folder):
    main.read("hitscan", ["trace", "a.glb", f"--settings={_file(folder, 'a.toml', data)}"])


def _command_line(data, _folder):
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):  # for -h
        request = main.read("hitscan", _text(data).split(" "))
        request.command.before(request.options)


def _companions(name, data, folder):
    for each in companions.companions_of(_file(folder, name, data)):
        real(each)


def as_glb(text, rest=b""):
    return (
        struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text + rest), len(text), b"JSON") + text + rest
    )


def _name(data, _folder):
    name = data.decode(errors="replace")
    foreign_names.godot_name(name)
    if foreign_names.unreal_kind(name):
        meshes = ["Wall", "Wall_01", "crate.003"]
        assert set(foreign_names.RenderMeshes(meshes).meant_by(name)) <= set(meshes)


def _grid_bytes():
    grid = VoxelGrid(0.5, (1, 2, 3), ((-40, -40, -40), (40, 40, 40)))
    grid.add_shape("post", (0.4, 0.4, 0), (0.6, 0.6, 1))
    grid.set([(0, 0, 0), (3, 1, 0), (20, 0, 0)], material=[1, 2, 3], shape="post")
    grid.unload([(-1, 0, 0)])
    return grid.to_bytes()


def _grid(data, _folder):
    grid = VoxelGrid.from_bytes(data)
    assert len(grid.solid_cells()) == grid.cell_count
    assert np.array_equal(VoxelGrid.from_bytes(grid.to_bytes()).solid_cells(), grid.solid_cells())


def _grid_stream(data, folder):
    """The damage lies under the compression, whose checksum would catch nearly all of it."""
    _grid(b"HSVX\1" + zlib.compress(data, 1), folder)


_RESULT = "hit", {"hits": [1.5]}
_REST = json.dumps({"text": _RESULT[0], "document": _RESULT[1]}) + '\n{"pictures": ["a"]}\n'
_ERRORS = ["it is too long"]


def _record_in(folder):
    return Record(Order((), "", folder, folder=Path("/")), Job(Path("a.obj"), None))


def _record_bytes():
    with tempfile.TemporaryDirectory() as name:
        header = Header(Ending.FAILED, errors=_ERRORS, stamps={"a": [1, 2, 3, "ab"], "b": None})
        _record_in(Path(name)).write(header, _REST.encode())
        return next(Path(name).glob("*.record")).read_bytes()


def _record(data, folder):
    """One that has been damaged in any way must count as missing."""
    record = _record_in(folder)
    record.log.with_suffix(".record").write_bytes(data)
    if not record.is_intact():
        raise InputError("the file is done again")
    assert (record.header().errors, record.result()) == (_ERRORS, _RESULT)


def _obj(data, folder):
    with obj.importable(_file(folder, "a.obj", data)):
        _companions("a.obj", data, folder)


def _blend_header(data, folder):
    assert len(blend.saved_by(_file(folder, "a.blend", data)) or (0, 0)) == 2


def _blend_headers():
    return [b"BLENDER-v402REND", b"BLENDER17-01v0502", zlib.compress(b"BLENDER_V279....", wbits=31)]


_KILO, _MEGA = 2**10, 2**20
PARSERS = {
    "trace table": Parser(lambda: TABLES, _traces, _MEGA),
    "trace JSON": Parser(lambda: [JSON_LIST], _traces, _MEGA),
    "DefaultEngine.ini": Parser(lambda: [INI], _ini, 2 * _MEGA - _KILO),
    "settings": Parser(lambda: [SETTINGS], _settings, _MEGA - _KILO),
    "command line": Parser(lambda: COMMAND_LINES, _command_line, 16 * _KILO),
    "shape": Parser(lambda: ["sphere:0,5", "Box = (1 x 2 x 3)", "capsule:0.3,0.9"], _shape, _MEGA),
    "collider name": Parser(lambda: NAMES, _name, 255),
    "OBJ": Parser(lambda: [OBJ], _obj, _MEGA),
    "glTF's files": Parser(lambda: [GLTF], functools.partial(_companions, "a.gltf"), _MEGA),
    "GLB's files": Parser(
        lambda: [as_glb(GLTF.encode())], functools.partial(_companions, "a.glb"), _MEGA
    ),
    ".blend header": Parser(_blend_headers, _blend_header, _MEGA),
    "voxels": Parser(lambda: [_grid_bytes()], _grid, _MEGA),
    "voxels, unzipped": Parser(lambda: [zlib.decompress(_grid_bytes()[5:])], _grid_stream, _MEGA),
    "batch record": Parser(lambda: [_record_bytes()], _record, _MEGA),
}


def _probe_bytes():
    import bpy

    from hitscan.core.lighting import ProbeGrid, Probes
    from hitscan.scene.lighting import probe_objects

    grid, holder = ProbeGrid(np.eye(4), (2, 1, 1)), bpy.data.objects.new("Probes", None)
    probe_objects.store(holder, Probes(grid, np.ones((2, 9, 3)), grid.positions, np.zeros(2, bool)))
    return base64.b64decode(holder.hitscan.probes.data)


def _probes(data, _folder):
    import bpy

    from hitscan.formats.harmonics import probes_document
    from hitscan.scene.lighting import probe_objects

    holder = bpy.data.objects["Probes"]
    holder.hitscan.probes.data = base64.b64encode(data).decode()
    probes = probe_objects.baked(holder)
    if probes is None:
        raise InputError("they count as not baked")
    json.dumps(probes_document({"Probes": probes}, "three"), allow_nan=False)


@functools.cache
def _exported():
    """The JSON of a GLB file, and the rest."""
    import bpy

    from .exports import export
    from .scenes import convert, cube

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    convert(cube("Lid", parent=cube("Chest")), "BOX")
    with tempfile.TemporaryDirectory() as folder:
        content = export("GODOT", Path(folder))["Chest"].read_bytes()
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    return content[20:end], content[end:]


def _read_back(data, folder):
    from hitscan.formats.export.engines import engine_named
    from hitscan.scene.export.exporters import read_back

    with np.errstate(all="ignore"):  # any NaN is for the comparison that follows to refuse
        read_back(_file(folder, "a.glb", as_glb(data, _exported()[1])), engine_named("godot"))


IN_BLENDER = {
    "probes": Parser(lambda: [_probe_bytes()], _probes, _MEGA),
    "GLB, read back": Parser(lambda: [_exported()[0]], _read_back, _MEGA),
}


def samples_of(parser):
    return [each.encode() if isinstance(each, str) else each for each in parser.samples()]


def cases(parser, count, seed=0, *, are_long=False):
    """Damaged samples, or stretched ones."""
    rng, samples = random.Random(seed), samples_of(parser)
    for sample in rng.choices(samples, k=count):
        yield stretched(rng, sample, parser.longest) if are_long else damaged(rng, sample)


def is_read(parser, data, folder):
    """False if it is refused, as it may be. Any other exception is a fault."""
    try:
        parser.read(data, folder)
    except InputError as error:
        message = str(error)
    else:
        return True
    assert 10 < len(message) < 1000, f"a message of {len(message)} letters: {message[:150]}"
    return False
