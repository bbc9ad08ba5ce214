"""A command line for each kind of file that Hitscan writes, and the inputs that they need."""

from pathlib import Path

import bpy

from .scenes import add, cube, link, save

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
    "lightmap": "bake lightmap in.blend --texel-density 4 --samples 4 --out out",
    "probes": "bake probes in.blend --grid 2 2 2 --samples 16 --out out/a.json",
    "html": "check in.blend --start 0 0 90 --html out/a.html",
}


def write_inputs():
    """Save the inputs of `WRITERS` in the current folder, and make the folder `out` there."""
    Path("out").mkdir()
    add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    cube("Floor", (0, 0, -2), scale=(3, 3, 1))
    link("Sun", bpy.data.lights.new("Sun", "SUN"))
    save(Path.cwd() / "in.blend", compress=False)
    save(Path.cwd() / "packed.blend", compress=True)
    save(Path.cwd() / "out/own.blend", compress=True)


def contents(folder="out"):
    """Return the bytes of each file under a folder, by its path."""
    return {each: each.read_bytes() for each in Path(folder).rglob("*") if each.is_file()}


def hidden_in(folder):
    """Return the hidden files and folders anywhere under a folder."""
    return sorted(Path(folder).rglob(".*"))
