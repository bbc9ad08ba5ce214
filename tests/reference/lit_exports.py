"""A made-up lightmap with distinct texels, and what other readers find of it in exports."""

import json

import bpy
import numpy as np

from hitscan.scene.lighting.lightmaps.records import (
    LightmapEntry,
    instance_key,
    read_uvs,
    store_lightmap,
    stored_lightmap,
    uv_fingerprint,
)

from .engines import FROM_Y_UP, pxr, read_with_assimp
from .scenes import cube
from .shapes import apply_matrix

_TO_ENGINE = {
    "godot": FROM_Y_UP.T,
    "unity": np.diag([-1, 1, 1, 1]) @ FROM_Y_UP.T,
    "unreal": np.diag([100, -100, 100, 1]),
    "usd": np.eye(4),
}
_FROM_FILE = {"godot": FROM_Y_UP, "unity": FROM_Y_UP, "unreal": np.diag([0.01] * 3 + [1])}


def unwrapped(prop, others=("UVMap",)):
    """Give a primitive the UV maps `others` and then a lightmap's, all different, and return it."""
    layers, uvs = prop.data.uv_layers, read_uvs(prop.data, "UVMap")
    layers.remove(layers[0])
    for number, name in enumerate(others):
        layers.new(name=name).uv.foreach_set("vector", (uvs + number).ravel())
    layers.new(name="Lightmap").uv.foreach_set("vector", (0.1 + 0.8 * uvs[:, ::-1]).ravel())
    return prop


def lit_cube(name, location=(0, 0, 0), others=("UVMap",), **attributes):
    """Add and return a cube that has a lightmap's UV map after the maps `others`."""
    return unwrapped(cube(name, location, **attributes), others)


def _shown_meshes():
    for shown in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (shown.parent if shown.is_instance else shown.object).original
        if shown.object.type == "MESH" and read_uvs(shown.object.data) is not None:
            yield owner, shown


def make_up_lightmap(sizes=((96, 64),), colour=None, **lamps):
    """Store a lightmap for each mesh that has its UVs. A texel is (u, v, its atlas's blue)."""
    images = []
    for number, (width, height) in enumerate(sizes):
        v, u = (np.indices((height, width)) + 0.5) / np.reshape((height, width), (2, 1, 1))
        pixels = np.dstack(np.broadcast_arrays(*(colour or (u, v, 0.2 + 0.3 * number)), u * 0 + 1))
        images.append(bpy.data.images.new("Atlas", width, height, float_buffer=True, is_data=True))
        images[-1].pixels.foreach_set(pixels.astype(np.float32).ravel())
        images[-1].file_format = "OPEN_EXR"
        images[-1].pack()
    entries = [
        LightmapEntry(
            owner,
            instance_key(shown),
            images[number % len(images)],
            "Lightmap",
            (0.25, 0.3, number % 4 / 4, number // 4 / 3),
            uv_fingerprint(read_uvs(shown.object.data)),
        )
        for number, (owner, shown) in enumerate(_shown_meshes())
    ]
    store_lightmap(bpy.context.scene, entries, **lamps)


def _texels(image):
    return np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[..., :3]


def _lookup(texels, uvs):
    columns, rows = (uvs * texels.shape[1::-1]).astype(int).T
    return texels[rows, columns]


def light_in_blender():
    """Return a row of (x, y, z, r, g, b) for the centre of each lightmapped triangle."""
    stored, rows = stored_lightmap(bpy.context.scene), []
    for owner, shown in _shown_meshes():
        if entry := stored.entry_of(owner, instance_key(shown)):
            mesh = shown.object.data
            points = [shown.matrix_world @ each.center for each in mesh.loop_triangles]
            uvs = read_uvs(mesh)[[each.loops[:] for each in mesh.loop_triangles]].mean(axis=1)
            uvs = uvs * entry.scale_offset[:2] + entry.scale_offset[2:]
            rows.append(np.hstack([points, _lookup(_texels(entry.image), uvs)]))
    return np.vstack(rows)


def meshes_in(path, engine):
    """Return (corners in metres with Z up, UV sets with v upward) of each node's meshes."""
    if engine != "usd":
        return {
            node.name: [
                (apply_matrix(_FROM_FILE[engine] @ node.matrix, each.corners), each.uvs)
                for each in node.meshes
            ]
            for node in read_with_assimp(path).nodes
            if node.meshes
        }
    modules, found = pxr(), {}
    stage = modules.Usd.Stage.Open(str(path))
    for prim in (each for each in stage.Traverse() if each.HasAttribute("primvars:st1")):
        mesh, variables = modules.UsdGeom.Mesh(prim), modules.UsdGeom.PrimvarsAPI(prim)
        points = np.array(mesh.GetPointsAttr().Get())[mesh.GetFaceVertexIndicesAttr().Get()]
        matrix = np.array(mesh.ComputeLocalToWorldTransform(0)).T
        uvs = np.reshape(variables.GetPrimvar("st1").ComputeFlattened(), (-1, 3, 2))
        found[prim.GetName()] = [(apply_matrix(matrix, points.reshape(-1, 3, 3)), [None, uvs])]
    return found


def light_in_export(path, engine):
    """Return what `light_in_blender` does, from a lightmap's JSON file and the files it names."""
    document, rows = json.loads(path.read_bytes()), []
    placements, space = {e["name"]: e for e in document["placements"]}, _TO_ENGINE[engine]
    assert document["uv_origin"] == ("top left" if engine in {"godot", "unreal"} else "bottom left")
    for entry in document["objects"]:
        placement, atlas = placements[entry["placement"]], document["atlases"][entry["atlas"]]
        matrix = np.linalg.inv(space) @ np.reshape(placement["matrix"], (4, 4)).T @ space
        texels = _texels(bpy.data.images.load(str(path.with_name(entry["image"]))))[::-1]
        texels = texels[atlas.get("top", 0) :][: atlas["height"], : atlas["width"]]
        for corners, uv_sets in meshes_in(path.with_name(placement["file"]), engine)[entry["node"]]:
            uvs, is_down = uv_sets[1].mean(axis=1), document["uv_origin"] == "top left"
            uvs = uvs * (1, -1) + (0, 1) if is_down else uvs
            uvs = uvs * entry["scale_offset"][:2] + entry["scale_offset"][2:]
            light = _lookup(texels if is_down else texels[::-1], uvs)
            rows.append(np.hstack([apply_matrix(matrix, corners).mean(axis=1), light]))
    return np.vstack(rows)


def assert_lit_as_in_blender(report, engine):
    """Assert that every triangle of an export reads the texel that it does in Blender."""
    assert report.failures == []
    expected, actual = light_in_blender(), light_in_export(report.lightmap, engine)
    assert len(actual) == len(expected)
    assert np.abs(expected[:, None] - actual).max(axis=2).min(axis=1).max() < 0.025
