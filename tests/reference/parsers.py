"""A fuzz target for each of Hitscan's parsers, with valid samples to mutate.

A parser must return a result or raise InputError. Where a result can be invalid in itself, as when
it holds a NaN, the target's function also asserts that it is valid.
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
from hitscan.formats.folder import real_path
from hitscan.jobs.batch.records import RecordHeader, ResultRecord
from hitscan.jobs.batch.tasks import BatchConfig, FileStatus, FileTask

from .mutations import corrupt, inflate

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
    "check a.blend --jump-height 0.9 --crouch-height 1 --html a.html",
    "bake lightmap a.blend --texel-density 16 --samples 8 --bounces 2 --out b.blend --json",
    "simulate a.blend --out b.blend --glue A --glue-strength 2 --ragdoll B --ragdoll-frame 9",
    "export a.blend --engine godot --placements --player --out game",
]
OBJ = "mtllib my kit.mtl\no A\nv 0 0 0\nv 1 0 0\nv 0 1 \\\n0\nvt 0 0\nf 1/1 2/1 -1/1\nf 1 2 3 # b\n"
GLTF = '{"buffers": [{"uri": "my%20a.bin"}], "images": [{"uri": "data:,"}, {"uri": "i.png"}, {}]}'
NAMES = ["UCX_Wall_01.001", "ubx_Crate", "Floor-convcolonly.002", "Door$col_3"]


class FuzzTarget(NamedTuple):
    """A parser to fuzz, with a function that returns valid samples of its input."""

    samples: Callable[[], list]
    read: Callable[[bytes, Path], object]
    """The function that parses one input. It also takes a folder for any files that it needs."""
    longest: int
    """The size in bytes to which a sample is inflated for an oversized case."""


def _write_file(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def _as_argument(data):
    """Return bytes decoded as Python decodes a command-line argument, without NUL characters."""
    return data.replace(b"\0", b"").decode(errors="surrogateescape")


def _parse_trace_list(data, folder):
    for row in trace_list.read_traces(_write_file(folder, "list", data)):
        assert all(map(math.isfinite, (*row.start, *row.end, *(row.rotation or ()))))
        row.name.encode()


def _parse_ini(data, folder):
    settings, _ = unreal_ini.read_collision_settings(_write_file(folder, "a.ini", data))
    assert all(each.object_type.is_object_type for each in settings.profiles)


def _parse_shape_spec(data, _folder):
    assert all(0 <= size < math.inf for size in shape_spec.parse_shape(_as_argument(data)).sizes)


def _parse_settings(data, folder):
    main.parse_command_line(
        "hitscan", ["trace", "a.glb", f"--settings={_write_file(folder, 'a.toml', data)}"]
    )


def _parse_command_line(data, _folder):
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):  # for -h
        request = main.parse_command_line("hitscan", _as_argument(data).split(" "))
        request.command.validate(request.options)


def _parse_companions(name, data, folder):
    """Write `data` as the model file `name`, and resolve the paths of the files it refers to."""
    for each in companions.referenced_files(_write_file(folder, name, data)):
        real_path(each)


def as_glb(text, rest=b""):
    """Return the bytes of a GLB file whose JSON chunk is `text`, followed by the chunks `rest`."""
    return (
        struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text + rest), len(text), b"JSON") + text + rest
    )


def _parse_collider_name(data, _folder):
    name = data.decode(errors="replace")
    foreign_names.parse_godot_suffix(name)
    if foreign_names.unreal_collider_kind(name):
        meshes = ["Wall", "Wall_01", "crate.003"]
        assert set(foreign_names.RenderMeshIndex(meshes).candidates_for(name)) <= set(meshes)


def _sample_voxel_grid():
    grid = VoxelGrid(0.5, (1, 2, 3), ((-40, -40, -40), (40, 40, 40)))
    grid.add_shape("post", (0.4, 0.4, 0), (0.6, 0.6, 1))
    grid.set([(0, 0, 0), (3, 1, 0), (20, 0, 0)], material=[1, 2, 3], shape="post")
    grid.unload([(-1, 0, 0)])
    return grid.to_bytes()


def _parse_voxel_grid(data, _folder):
    grid = VoxelGrid.from_bytes(data)
    assert len(grid.solid_cells()) == grid.cell_count
    assert np.array_equal(VoxelGrid.from_bytes(grid.to_bytes()).solid_cells(), grid.solid_cells())


def _parse_uncompressed_voxel_grid(data, folder):
    """Compress `data` and parse it as a voxel grid.

    The mutation comes before the compression, whose checksum would otherwise catch nearly all.
    """
    _parse_voxel_grid(b"HSVX\1" + zlib.compress(data, 1), folder)


_RESULT = "hit", {"hits": [1.5]}
_REST = json.dumps({"text": _RESULT[0], "document": _RESULT[1]}) + '\n{"pictures": ["a"]}\n'
_ERRORS = ["it is too long"]


def _batch_record_in(folder):
    return ResultRecord(
        BatchConfig((), "", folder, folder=Path("/")), FileTask(Path("a.obj"), None)
    )


def _sample_batch_record():
    with tempfile.TemporaryDirectory() as name:
        header = RecordHeader(
            FileStatus.FAILED, errors=_ERRORS, stamps={"a": [1, 2, 3, "ab"], "b": None}
        )
        _batch_record_in(Path(name)).write(header, _REST.encode())
        return next(Path(name).glob("*.record")).read_bytes()


def _parse_batch_record(data, folder):
    """Parse `data` as a batch's record, which must count as missing if it differs in any way."""
    record = _batch_record_in(folder)
    record.log.with_suffix(".record").write_bytes(data)
    if not record.is_intact():
        raise InputError("the file is done again")
    assert (record.header().errors, record.result()) == (_ERRORS, _RESULT)


def _parse_obj(data, folder):
    with obj.importable(_write_file(folder, "a.obj", data)):
        _parse_companions("a.obj", data, folder)


def _parse_blend_header(data, folder):
    assert len(blend.read_blender_version(_write_file(folder, "a.blend", data)) or (0, 0)) == 2


def _sample_blend_headers():
    return [b"BLENDER-v402REND", b"BLENDER17-01v0502", zlib.compress(b"BLENDER_V279....", wbits=31)]


_KILO, _MEGA = 2**10, 2**20
PARSERS = {
    "trace table": FuzzTarget(lambda: TABLES, _parse_trace_list, _MEGA),
    "trace JSON": FuzzTarget(lambda: [JSON_LIST], _parse_trace_list, _MEGA),
    "DefaultEngine.ini": FuzzTarget(lambda: [INI], _parse_ini, 2 * _MEGA - _KILO),
    "settings": FuzzTarget(lambda: [SETTINGS], _parse_settings, _MEGA - _KILO),
    "command line": FuzzTarget(lambda: COMMAND_LINES, _parse_command_line, 16 * _KILO),
    "shape": FuzzTarget(
        lambda: ["sphere:0,5", "Box = (1 x 2 x 3)", "capsule:0.3,0.9"], _parse_shape_spec, _MEGA
    ),
    "collider name": FuzzTarget(lambda: NAMES, _parse_collider_name, 255),
    "OBJ": FuzzTarget(lambda: [OBJ], _parse_obj, _MEGA),
    "glTF's files": FuzzTarget(
        lambda: [GLTF], functools.partial(_parse_companions, "a.gltf"), _MEGA
    ),
    "GLB's files": FuzzTarget(
        lambda: [as_glb(GLTF.encode())], functools.partial(_parse_companions, "a.glb"), _MEGA
    ),
    ".blend header": FuzzTarget(_sample_blend_headers, _parse_blend_header, _MEGA),
    "voxels": FuzzTarget(lambda: [_sample_voxel_grid()], _parse_voxel_grid, _MEGA),
    "voxels, unzipped": FuzzTarget(
        lambda: [zlib.decompress(_sample_voxel_grid()[5:])], _parse_uncompressed_voxel_grid, _MEGA
    ),
    "batch record": FuzzTarget(lambda: [_sample_batch_record()], _parse_batch_record, _MEGA),
}


def _sample_probes():
    import bpy

    from hitscan.core.lighting import ProbeGrid, Probes
    from hitscan.scene.lighting import objects

    grid, obj = ProbeGrid(np.eye(4), (2, 1, 1)), bpy.data.objects.new("Probes", None)
    objects.store_probes(obj, Probes(grid, np.ones((2, 9, 3)), grid.positions, np.zeros(2, bool)))
    return base64.b64decode(obj.hitscan.probes.data)


def _parse_probes(data, _folder):
    import bpy

    from hitscan.formats.harmonics import probes_document
    from hitscan.scene.lighting import objects

    obj = bpy.data.objects["Probes"]
    obj.hitscan.probes.data = base64.b64encode(data).decode()
    probes = objects.load_probes(obj)
    if probes is None:
        raise InputError("they count as not baked")
    json.dumps(probes_document({"Probes": probes}, "three"), allow_nan=False)


@functools.cache
def _sample_glb():
    """Export a small asset for Godot. Return its GLB file's JSON chunk and the bytes after that."""
    import bpy

    from .exports import export
    from .scenes import convert, cube

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    convert(cube("Lid", parent=cube("Chest")), "BOX")
    with tempfile.TemporaryDirectory() as folder:
        content = export("GODOT", Path(folder))["Chest"].read_bytes()
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    return content[20:end], content[end:]


def _parse_exported_glb(data, folder):
    from hitscan.core import CollisionSettings
    from hitscan.formats.export.engines import load_engine
    from hitscan.scene.export.exporters import read_back

    with np.errstate(all="ignore"):  # any NaN is for the comparison that follows to refuse
        read_back(
            _write_file(folder, "a.glb", as_glb(data, _sample_glb()[1])),
            load_engine("godot", CollisionSettings()),
        )


def _sample_route():
    frames = np.zeros(20, [("position", "<f4", 3), ("stick", "<f4", 2), ("flags", "?", 4)])
    frames["position"] = np.arange(60).reshape(-1, 3)
    return frames.tobytes()


def _parse_route(data, _folder):
    import bpy

    from hitscan.scene.character.routes import local_frames

    route = bpy.data.objects.get("Route") or bpy.data.objects.new("Route", None)
    route.hitscan.route.frames = base64.b64encode(zlib.compress(data, 1)).decode()
    assert np.isfinite(local_frames(route)["position"]).all()


@functools.cache
def _baked_notes():
    """Return the texts that a bake of a floor and a crate stores: its table, and a mesh's note."""
    import bpy

    from hitscan.scene.common.roles import LIGHTMAP_TAG

    mesh = _baked_crate().data
    return bpy.context.scene.hitscan.lightmap.bakes["LIGHTMAP"].table, mesh[LIGHTMAP_TAG]


def _baked_crate():
    import bpy

    from .scenes import cube, link

    if "Baked" not in bpy.context.scene.objects:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        cube("Baked"), cube("Floor", (0, 0, -2)), link("Sun", bpy.data.lights.new("Sun", "SUN"))
        settings = bpy.context.scene.hitscan.lightmap
        settings.texel_density, settings.samples = 2, 2
        bpy.ops.hitscan.bake_lightmap()
    return bpy.data.objects["Baked"]


def _parse_lightmap_table(data, _folder):
    import bpy

    from hitscan.scene.lighting.lightmaps.records import stored_lightmap

    mesh, scene = _baked_crate().data, bpy.context.scene
    scene.hitscan.lightmap.bakes["LIGHTMAP"].table = data.decode(errors="replace").replace("\0", "")
    if stored := stored_lightmap(scene):
        assert all(isinstance(each, str) for each in stored.baked_lamps + stored.bounce_only_lamps)
        for entry in stored.entries:
            stored.is_stale(entry, mesh), stored.entry_of(entry.owner, entry.instance)
            assert np.isfinite(np.reshape(entry.scale_offset, 4)).all()
            assert np.isfinite(entry.position).all()


def _parse_unwrap_note(data, _folder):
    from hitscan.scene.common.roles import LIGHTMAP_TAG
    from hitscan.scene.lighting.lightmaps.uv_storage import read_notes

    _baked_crate().data[LIGHTMAP_TAG] = data.decode(errors="replace")
    for notes in read_notes().values():
        assert all(np.isfinite([each.density, each.asked_density]).all() for each in notes)


BLENDER_PARSERS = {
    "route": FuzzTarget(lambda: [_sample_route()], _parse_route, _MEGA),
    "lightmap's table": FuzzTarget(lambda: _baked_notes()[:1], _parse_lightmap_table, _MEGA),
    "lightmap's note": FuzzTarget(lambda: _baked_notes()[1:], _parse_unwrap_note, _MEGA),
    "probes": FuzzTarget(lambda: [_sample_probes()], _parse_probes, _MEGA),
    "GLB, read back": FuzzTarget(lambda: [_sample_glb()[0]], _parse_exported_glb, _MEGA),
}


def samples_of(parser):
    """Return a fuzz target's valid samples, as bytes."""
    return [each.encode() if isinstance(each, str) else each for each in parser.samples()]


def cases(parser, count, seed=0, *, are_long=False):
    """Yield `count` corrupted samples of a fuzz target, or oversized ones if `are_long`."""
    rng, samples = random.Random(seed), samples_of(parser)
    for sample in rng.choices(samples, k=count):
        yield inflate(rng, sample, parser.longest) if are_long else corrupt(rng, sample)


def is_accepted(parser, data, folder):
    """Return True if the parser accepts `data`, and False if it refuses with an InputError.

    Any other exception is a fault and is raised, as is a message of unreasonable length.
    """
    try:
        parser.read(data, folder)
    except InputError as error:
        message = str(error)
    else:
        return True
    assert 10 < len(message) < 1000, f"a message of {len(message)} letters: {message[:150]}"
    return False
