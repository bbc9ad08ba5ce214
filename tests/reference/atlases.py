"""Reading a stored lightmap as a script would, and measuring its layout with plain geometry."""

import bpy
import numpy as np

from hitscan.scene.lighting.images import linear_pixels
from hitscan.scene.lighting.lightmaps.records import instance_key, stored_lightmap


def placed_triangles(kind="LIGHTMAP"):
    """Yield (entry, its triangles in the world, the same in texels) for all that has an entry."""
    stored = stored_lightmap(bpy.context.scene, kind)
    for shown in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (shown.parent if shown.is_instance else shown.object).original
        entry = shown.object.type == "MESH" and stored.entry_of(owner, instance_key(shown))
        if entry:
            mesh, (su, sv, ou, ov) = shown.object.data, entry.scale_offset
            assert not stored.is_stale(entry, mesh), owner.name
            corners = np.array([each.loops[:] for each in mesh.loop_triangles])
            uvs = np.array([each.vector[:] for each in mesh.uv_layers[entry.uv_map].uv])
            points = [shown.matrix_world @ mesh.vertices[e.vertex_index].co for e in mesh.loops]
            texels = (uvs * (su, sv) + (ou, ov)) * entry.image.size[:]
            yield entry, np.array(points)[corners], texels[corners]


def cover_counts(kind="LIGHTMAP"):
    """Return for each atlas the number of triangles that cover each texel, by a point in it."""
    counts = {}
    for entry, _, triangles in placed_triangles(kind):
        count = counts.setdefault(entry.image, np.zeros(entry.image.size[:], int))
        for triangle in triangles:
            (x0, y0), (x1, y1) = triangle.min(axis=0).astype(int), triangle.max(axis=0).astype(int)
            x, y = np.ogrid[x0 + 0.50013 : x1 + 1, y0 + 0.50071 : y1 + 1]
            edges = zip(triangle, np.roll(triangle, -1, axis=0), strict=True)
            sides = np.array(
                [(b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]) for a, b in edges]
            )
            count[x0 : x1 + 1, y0 : y1 + 1] += (sides > 0).all(axis=0) | (sides < 0).all(axis=0)
    return [*counts.values()]


def density_of(points, texels):
    """Return the texels along a unit of length, from the areas of the same triangles in both."""
    flat = np.pad(texels, ((0, 0), (0, 0), (0, 1)))
    a, b = (
        np.linalg.norm(np.cross(e[:, 1] - e[:, 0], e[:, 2] - e[:, 0]), axis=1)
        for e in (flat, points)
    )
    return float(np.sqrt(a.sum() / b.sum()))


def light_at(x, y, z=0, kind="LIGHTMAP"):
    """Return the texel at the point (x, y, z), which lies on a level face."""
    for entry, points, texels in placed_triangles(kind):
        for corners, own in zip(points, texels, strict=True):
            if np.abs(corners[:, 2] - z).max() < 1e-4:
                weights = np.linalg.solve([*corners[:, :2].T, (1, 1, 1)], (x, y, 1))
                if weights.min() >= -1e-9:
                    column, row = (weights @ own).astype(int)
                    return linear_pixels(entry.image)[row, column]
    raise LookupError((x, y, z))
