"""The cases that `stress.py` runs: each job at a large size, and just past each limit."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from benchmarks.levels import torus
from hitscan.core import Box, Mesh, VoxelGrid, World, walk_level
from reference.batches import write_floor
from reference.rigid_scenes import force_field
from reference.rigs import skinned_rig
from reference.scenes import cube, link, mesh_object, scatter
from reference.skeletons import biped
from scenes.lit_hall import build_hall


class StressCase(NamedTuple):
    """One row of the stress test: a job, and the input to run it on."""

    name: str
    size: str
    build: Callable[[], Any]
    """The function that builds the scene, which is saved as in.blend, and any other input."""
    job: str | Callable[[], Any]
    """A `hitscan` command line, or a function to call."""
    expected_error: str = ""
    """Text that the job's error message must contain, or "" if the job must succeed."""


def _nothing() -> None:
    pass


def _ground(side: float = 400) -> None:
    """Add a square slab `side` metres across, with its top at z = 0, and a sun."""
    cube("Ground", (0, 0, -1), scale=(side / 2, side / 2, 1))
    link("Sun", bpy.data.lights.new("Sun", "SUN"))


def grid_positions(count: int, spacing: float = 3) -> np.ndarray:
    """Return `count` points on a square grid that is centred on the origin, at z = 0."""
    side, numbers = math.isqrt(count - 1) + 1, np.arange(count)
    return spacing * np.stack(
        [numbers % side - side / 2, numbers // side - side / 2, 0 * numbers], 1
    )


def _crates(count: int, height: float = 1, motion: str = "AUTO") -> None:
    """Add the ground, and a grid of `count` crates whose centres are at z = `height` + 1."""
    _ground()
    for index, position in enumerate(grid_positions(count)):
        crate = link(f"Crate {index}", bpy.data.meshes[0], location=position + (0, 0, height + 1))
        crate.hitscan.body.motion, crate.rotation_euler = motion, (index, 0, 0)


def triangle_mesh(name: str, vertices: np.ndarray, triangles: np.ndarray) -> bpy.types.Mesh:
    """Return a new mesh of triangles. For millions, this is much faster than `from_pydata`."""
    mesh = bpy.data.meshes.new(name)
    for part, name, values, count in (
        (mesh.vertices, "co", vertices, len(vertices)),
        (mesh.loops, "vertex_index", triangles, triangles.size),
        (mesh.polygons, "loop_start", np.arange(0, triangles.size, 3, np.int32), len(triangles)),
    ):
        part.add(count)
        part.foreach_set(name, values.ravel())
    mesh.update()
    return mesh


def _torus(triangle_count: int) -> None:
    link("Ring", triangle_mesh("Ring", *torus(triangle_count)))


def _distinct_tori(count: int) -> None:
    vertices, triangles = torus(500)
    for index, position in enumerate(grid_positions(count, 12)):
        ring = mesh_object(f"Ring {index}", vertices * (1, 1 + index / count, 1), triangles)
        ring.location = position


def _instances(count: int) -> None:
    scatter(grid_positions(count))


def _nested_instances(side: int) -> None:
    """Add `side` squared instances, as instances of instances so that the file stays small."""
    scatter(grid_positions(side) * 99, scatter(grid_positions(side), name="Inner"))


def _loose_triangles(count: int) -> None:
    corners = grid_positions(count)[:, None] + np.eye(3)
    mesh_object("Shards", corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def _nested_boxes(count: int) -> None:
    """Add `count` concentric boxes, so that a trace from the origin hits them all."""
    mesh = cube().data
    for index in range(1, count):
        link(f"Shell {index}", mesh, scale=(1 + index / count,) * 3)


def _voxels() -> None:
    _ground(40)
    bpy.ops.hitscan.convert_to_colliders(shape="VOXELS")


def _lamps(count: int) -> None:
    _ground()
    for position in grid_positions(count, 1):
        link("Lamp", bpy.data.lights.new("Lamp", "POINT"), location=position + (0, 0, 2))


def _chains(count: int) -> None:
    """Add the ground, and above it `count` props in rows of 50, as children of "Links"."""
    _ground()
    parent = link("Links")
    for index in range(count):
        place = index % 50 * 2.2, index // 50 * 3.0, 5
        link(f"Link {index}", bpy.data.meshes[0], location=place, parent=parent)


def _wall(count: int) -> None:
    """Add the ground, and a wall of `count` bricks that touch, as children of "Bricks"."""
    _ground()
    parent = link("Bricks")
    for index in range(count):
        place = index % 200 * 2.0 - 200 + index // 200 % 2, 0, index // 200 * 2.0 + 1
        link(f"Brick {index}", bpy.data.meshes[0], location=place, parent=parent)


def _crowd(count: int) -> None:
    _ground()
    for index, position in enumerate(grid_positions(count, 1.5)):
        skinned_rig(biped(), f"Hero{index}", location=position + (0, 0, 1))


def _storm(count: int) -> None:
    _FALLING()
    for position in grid_positions(count, 10):
        force_field("TURBULENCE", position, strength=500)


def _with_file(name: str, head: str, line: str, count: int) -> Callable[[], None]:
    """Return a build function that adds the ground and writes the text file `name`.

    The file holds `head` and then `count` copies of `line`, in which `{n}` is the copy's index.
    """

    def build() -> None:
        _ground()
        Path(name).write_text(head + "".join(line.format(n=n) for n in range(count)))

    return build


def _obj_files(count: int) -> None:
    for index in range(count):
        write_floor(Path(f"many/{index}.obj"), index)


def _fill_chunks(chunk_count: int) -> None:
    """Set one cell in each of `chunk_count` chunks of a new voxel grid."""
    VoxelGrid(1).set(16 * grid_positions(chunk_count, 2).astype(int))


def _too_many_triangles() -> None:
    Mesh(np.eye(3), np.broadcast_to(np.arange(3, dtype=np.int32), (50_000_001, 3)))


def _too_many_shapes() -> None:
    World().add([Box((1, 1, 1)).at()] * 5_000_001)


def _body(**options: Any) -> Any:
    return World().add(Box((1, 1, 1)), **options)


def _too_wide_a_walk() -> None:
    world = World()
    world.add(Box((180.5, 180.5, 1)), position=(0, 0, -1))
    walk_level(world, {"Start": (0, 0, 0)}, {})


def _too_fast() -> None:
    _body(mass=1).linear_velocity = 10_001, 0, 0


_LIST = partial(_with_file, "list.csv", "start,end\n", "0.{n} 0 9,0 0 -9\n")
_INI = partial(_with_file, "a.ini", "[/Script/Engine.CollisionProfile]\n")
_CHANNEL = "+DefaultChannelResponses=(Channel=ECC_GameTraceChannel1,Name=C{n})\n"
_DOWN = "trace in.blend --from 3 0 50 --to 3 0 -50"
_OUTWARD = "trace in.blend --from 0 0 0 --to 0 0 9 --fan 360"
_TRACES = "trace in.blend --traces list.csv"
_FIT = "colliders in.blend --out out.blend"
_EXPORT = "export in.blend --out out --engine"
_SIMULATE = "simulate in.blend --out out.blend"
_SHADOWS = "bake shadows in.blend --out out --camera 0 -30 9 --look-at 0 0 0"
_OCCLUSION = "bake occlusion in.blend --out out.blend"
_LIGHTMAP = "bake lightmap in.blend --out out.blend"
_PROBES = "bake probes in.blend --out out.json"
_WALK = "check in.blend --start 0 0 0"
_FALLING = partial(_crates, 2000, 2, "DYNAMIC")

_LARGE = [
    StressCase("trace", "5 million triangles", partial(_torus, 5_000_000), _DOWN),
    StressCase("trace", "20,000 objects", partial(_crates, 20_000), _DOWN),
    StressCase("trace", "1 million instances", partial(_instances, 10**6), _DOWN),
    StressCase("trace", "a list of 250,000, to JSON", _LIST(250_000), f"{_TRACES} --json"),
    StressCase("trace", "a fan of 100,000, to CSV", cube, f"{_OUTWARD} --count 100000 --csv"),
    StressCase("colliders", "Auto, 1 million triangles", partial(_torus, 10**6), _FIT),
    StressCase("colliders", "Auto, 2,000 copies", partial(_crates, 2000), _FIT),
    StressCase(
        "colliders", "hulls, 250 meshes", partial(_distinct_tori, 250), f"{_FIT} --shape hull"
    ),
    StressCase(
        "colliders",
        "160 million voxels",
        _ground,
        f"{_FIT} --shape voxels --cell-size 0.125 --solid",
    ),
    *(
        StressCase(
            "export",
            f"250 assets for {engine}",
            partial(_distinct_tori, 250),
            f"{_EXPORT} {engine}",
        )
        for engine in ("unreal", "godot", "usd")
    ),
    StressCase(
        "export", "2,000 assets in a file", partial(_crates, 2000), f"{_EXPORT} unity --single-file"
    ),
    StressCase("export", "1 million triangles", partial(_torus, 10**6), f"{_EXPORT} godot"),
    StressCase("simulate", "2,000 bodies settle", _FALLING, f"{_SIMULATE} --settle"),
    StressCase("simulate", "2,000 bodies, 250 frames", _FALLING, f"{_SIMULATE} --frames 250"),
    StressCase(
        "simulate",
        "2,000 chained props",
        partial(_chains, 2000),
        f"{_SIMULATE} --frames 48 --chain Links",
    ),
    StressCase(
        "simulate",
        "2,000 glued bricks",
        partial(_wall, 2000),
        f"{_SIMULATE} --frames 48 --glue Bricks",
    ),
    StressCase(
        "simulate",
        "100 ragdolls",
        partial(_crowd, 100),
        f"{_SIMULATE} --frames 48 " + " ".join(f"--ragdoll Hero{n}" for n in range(100)),
    ),
    StressCase(
        "simulate",
        "2,000 bodies in 100 fields",
        partial(_storm, 100),
        f"{_SIMULATE} --frames 48 --fields-move-all",
    ),
    StressCase("check", "an audit of 2,000 props", partial(_crates, 2000), f"{_WALK} --no-walk"),
    StressCase("check", "a walk of 17,000 m²", partial(_ground, 130), f"{_WALK} --html out.html"),
    StressCase(
        "bake shadows", "8,192 texels", partial(_crates, 2000), f"{_SHADOWS} --sun-size 8192"
    ),
    StressCase("bake shadows", "2,000 lamps", partial(_lamps, 2000), _SHADOWS),
    StressCase("bake occlusion", "600,000 triangles", partial(_torus, 600_000), _OCCLUSION),
    StressCase(
        "bake occlusion",
        "4,096 texels",
        cube,
        f"{_OCCLUSION} --target image --image-size 4096 --samples 4",
    ),
    StressCase(
        "bake lightmap",
        "an atlas of 4,096",
        build_hall,
        f"{_LIGHTMAP} --texel-density 130 --samples 4",
    ),
    StressCase(
        "bake lightmap", "2,000 copies", partial(_crates, 2000), f"{_LIGHTMAP} --samples 16"
    ),
    StressCase("bake probes", "2,000 probes", partial(_crates, 2000), f"{_PROBES} --grid 20 20 5"),
    StressCase("bake sky", "2,048 texels", _nothing, "bake sky --size 2048 --out out.exr"),
    StressCase("bake brdf", "1,024 texels", _nothing, "bake brdf --size 1024 --out out.exr"),
    StressCase(
        "batch", "20 files", partial(_obj_files, 20), "trace many --from 0 0 50 --to 0 0 -50"
    ),
]

_PAST_LIMITS = [
    StressCase("Mesh", "50,000,001 triangles", _nothing, _too_many_triangles, "50,000,000"),
    StressCase("World", "5,000,001 shapes", _nothing, _too_many_shapes, "5,000,000"),
    StressCase("World", "a mass over 10¹² kg", _nothing, partial(_body, mass=1.001e12), "mass"),
    StressCase("World", "10,001 m/s", _nothing, _too_fast, "limit"),
    StressCase(
        "VoxelGrid", "131,073 chunks", _nothing, partial(_fill_chunks, 2**17 + 1), "131,072"
    ),
    StressCase("trace", "a coordinate over 10¹²", cube, f"{_DOWN} --to 0 0 1.001e12", "limit"),
    StressCase(
        "trace", "5.3 million instances", partial(_nested_instances, 2300), _DOWN, "5,000,000"
    ),
    StressCase("trace", "a fan of 100,001", cube, f"{_OUTWARD} --count 100001", "100,000"),
    StressCase("trace", "a list of 250,001", _LIST(250_001), _TRACES, "250,000"),
    StressCase("trace", "a list of 33 MB", _LIST(1_700_000), _TRACES, "32 MB"),
    StressCase(
        "trace",
        "20 million hits",
        partial(_nested_boxes, 200),
        f"{_OUTWARD} --count 100000 --multi --object-types WorldStatic",
        "limit",
    ),
    StressCase(
        "trace",
        "20 million cells",
        _voxels,
        "trace in.blend --from 0 0 9 --to 0 0 50 --fan 9 --count 100000 --cells",
        "limit",
    ),
    StressCase("trace", "65 channels", _INI(_CHANNEL, 57), f"{_DOWN} --ini a.ini", "64"),
    StressCase(
        "trace",
        "2,001 lines of ini",
        _INI("+Profiles=(Name=P{n})\n", 2000),
        f"{_DOWN} --ini a.ini",
        "2,000",
    ),
    StressCase(
        "trace",
        "settings of 1.1 MB",
        _with_file("a.toml", "", "#" * 99 + "\n", 11_500),
        f"{_DOWN} --settings a.toml",
        "1 MB",
    ),
    StressCase("colliders", "257 shapes", cube, f"{_FIT} --max-shapes 257", "256"),
    StressCase(
        "colliders", "1,001 parts", partial(_loose_triangles, 1001), f"{_FIT} --per part", "1,000"
    ),
    StressCase(
        "colliders",
        "2,560 million voxels",
        _ground,
        f"{_FIT} --shape voxels --cell-size 0.05 --solid",
        "131,072",
    ),
    StressCase(
        "colliders",
        "20 million listed cells",
        _ground,
        f"{_FIT} --shape voxels --solid --cells",
        "limit",
    ),
    StressCase(
        "simulate", "frame 1,048,575", _FALLING, f"{_SIMULATE} --frames 1048574", "1,048,574"
    ),
    StressCase(
        "simulate",
        "2,000 bodies falling for a million frames",
        partial(_crates, 2000, -9, "DYNAMIC"),
        f"{_SIMULATE} --frames 1000000",
        "limit",
    ),
    StressCase("walk_level", "130,000 m²", _nothing, _too_wide_a_walk, "2,000,000"),
    StressCase("bake shadows", "8,193 texels", _ground, f"{_SHADOWS} --sun-size 8193", "8,192"),
    StressCase(
        "bake shadows",
        "over 2²⁹ texels",
        partial(_lamps, 9),
        f"{_SHADOWS} --lamp-size 8192",
        "536,870,912",
    ),
    StressCase(
        "bake occlusion",
        "4,097 texels",
        cube,
        f"{_OCCLUSION} --target image --image-size 4097",
        "4,096",
    ),
    StressCase(
        "bake occlusion",
        "250 images of 4,096",
        partial(_distinct_tori, 250),
        f"{_OCCLUSION} --lightmap-uv --target image --image-size 4096 --samples 1",
        "limit",
    ),
    StressCase(
        "bake lightmap",
        "1,000 texels a metre",
        build_hall,
        f"{_LIGHTMAP} --texel-density 1000",
        "would fit",
    ),
    StressCase("bake probes", "135,168 probes", _ground, f"{_PROBES} --grid 64 64 33", "131,072"),
    StressCase(
        "bake probes", "1,048,577 samples", _ground, f"{_PROBES} --samples 1048577", "--samples"
    ),
    StressCase("bake sky", "2,049 texels", _nothing, "bake sky --size 2049 --out out.exr", "2,048"),
    StressCase(
        "bake brdf", "1,025 texels", _nothing, "bake brdf --size 1025 --out out.exr", "1,024"
    ),
]

CASES = _PAST_LIMITS + _LARGE
