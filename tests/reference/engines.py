"""Models of what each engine would import from an exported file.

Each model follows the engine's documented rules, and reads the file with a third-party library. All
results are in metres, with Z up.
"""

import itertools
import json
import re
import shutil
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np
import pytest

from environments import ROOT
from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, PlacedShape, Sphere, World
from hitscan.formats.windows_paths import utf8_paths

from . import assimp
from .readers import require_installed
from .shapes import apply_matrix
from .systems import IS_WINE

VALIDATOR = ROOT / ".envs/readers/node_modules/gltf-validator"
FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])

_VALIDATE = """
const bytes = new Uint8Array(require("fs").readFileSync(process.argv[2]));
require(process.argv[1]).validateBytes(bytes).then(report => console.log(JSON.stringify(report)));
"""


@dataclass
class ImportedCollider:
    """A collider that an engine would import. `body` names its parent node, where that is known."""

    name: str
    placed: PlacedShape
    body: str | None = None
    is_trigger: bool = False
    friction_and_restitution: tuple[float, float] | None = None
    """The collider's (friction, restitution), or None if the file holds none for it."""


@dataclass
class ImportedAssetFile:
    """The colliders, render meshes and node origins that an engine would import from one file."""

    colliders: list[ImportedCollider] = field(default_factory=list)
    meshes: list[assimp.AssimpMesh] = field(default_factory=list)
    origins: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def kinds(self):
        """The sorted class names of the colliders' shapes."""
        return sorted(type(each.placed.shape).__name__ for each in self.colliders)

    @property
    def corners(self):
        """The triangles of all the render meshes, as one (n, 3, 3) array."""
        return np.concatenate([each.corners for each in self.meshes])

    def collision(self):
        """Return a World with one body that holds all the colliders."""
        world = World()
        world.add([each.placed for each in self.colliders])
        return world

    def add_render_mesh(self, name, mesh, matrix):
        """Add `mesh` to the render meshes under `name`, transformed by `matrix`."""
        normals = mesh.normals @ np.linalg.inv(matrix[:3, :3])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        corners = apply_matrix(matrix, mesh.corners)
        self.meshes.append(
            assimp.AssimpMesh(name, corners, normals, mesh.uvs, mesh.colours, mesh.material)
        )


def triangle_mesh(corners):
    """Return a Hitscan Mesh of the triangles in an (n, 3, 3) array, with no shared vertices."""
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))


def face_normals(corners):
    """Return the unit normal of each triangle in an (n, 3, 3) array."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def read_with_assimp(path):
    """Return the file at `path` as assimp reads it. Skip the test if assimp is not installed."""
    if IS_WINE:
        pytest.skip("no package has assimp's library for Windows")
    require_installed(assimp.library(), "install assimp; on Debian: apt-get install assimp-utils")
    return assimp.read(path)


def _checked_hull(corners, max_vertices):
    """Return the Hull of some triangles, asserting that they are closed, convex and face
    outward.
    """
    points, indices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    edges = [(t[i - 1], t[i]) for t in indices.reshape(-1, 3).tolist() for i in range(3)]
    assert sorted(edges) == sorted((b, a) for a, b in edges)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    heights = areas @ points.T - np.einsum("ij,ij->i", areas, corners[:, 0])[:, None]
    assert heights.max() <= 1e-5 * np.ptp(points, axis=0).max() ** 3
    assert len(points) <= max_vertices
    return Hull(points)


def _pose_along_axis(centre, z_axis):
    """Return a 4x4 rigid transform with its origin at `centre` and its Z along the unit
    `z_axis`.
    """
    matrix = np.eye(4)
    x_axis = np.linalg.svd([z_axis])[2][1]
    matrix[:3] = np.transpose([x_axis, np.cross(z_axis, x_axis), z_axis, centre])
    return matrix


def _unreal_box(corners):
    """Return the box that Unreal makes of a UBX mesh.

    The mesh must have exactly three perpendicular pairs of parallel planes.
    """
    planes = []
    for normal, corner in zip(face_normals(corners), corners[:, 0], strict=True):
        if not any(normal @ known > 1 - 1e-3 for known, _ in planes):
            planes.append((normal, normal @ corner))
    pairs = [(a, b) for a, b in itertools.combinations(planes, 2) if a[0] @ b[0] < 1e-3 - 1]
    assert (len(planes), len(pairs)) == (6, 3)
    matrix = np.eye(4)
    matrix[:3, :3] = axes = np.transpose([a[0] for a, _ in pairs])
    assert np.abs(axes.T @ axes - np.eye(3)).max() < 1e-3
    matrix[:3, 3] = axes @ [(a[1] - b[1]) / 2 for a, b in pairs]
    return Box([(a[1] + b[1]) / 2 for a, b in pairs]).at(matrix=matrix)


def _unreal_sphere(corners):
    """Return the sphere that Unreal makes of a USP mesh.

    The mesh's bounds must be a cube, and its vertices equally far from the centre, both within 5%.
    """
    points = corners.reshape(-1, 3)
    sides, centre = np.ptp(points, axis=0), (points.min(axis=0) + points.max(axis=0)) / 2
    radii = np.linalg.norm(points - centre, axis=1)
    assert max(sides.max() / sides.min(), radii.max() / radii.min()) < 1.05
    return Sphere(sides.max() / 2).at(centre)


def _unreal_capsule(corners):
    """Return the capsule that Unreal makes of a UCP mesh, along its two farthest vertices."""
    points = np.unique(corners.reshape(-1, 3), axis=0)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    a, b = points[list(np.unravel_index(distances.argmax(), distances.shape))]
    axis = (b - a) / distances.max()
    radius = np.linalg.norm(np.cross(points - a, axis), axis=1).max()
    return Capsule(radius, distances.max() / 2).at(matrix=_pose_along_axis((a + b) / 2, axis))


_UNREAL_SHAPES = {
    "UBX": _unreal_box,
    "USP": _unreal_sphere,
    "UCP": _unreal_capsule,
    "UCX": lambda corners: _checked_hull(corners, 255).at(),
}


def _fbx_space(scene):
    """Return the 4x4 matrix from an FBX file's declared axes and unit to metres with Z up."""
    metadata = scene.properties
    axes = [
        metadata[f"{name}Axis{sign}"] for name in ("Up", "Front", "Coord") for sign in ("", "Sign")
    ]
    axis_conversion = {(2, 1, 1, -1, 0, 1): np.eye(4), (1, 1, 2, 1, 0, 1): FROM_Y_UP}[tuple(axes)]
    return np.diag([metadata["UnitScaleFactor"] / 100] * 3 + [1]) @ axis_conversion


def unreal(path):
    """Return what Unreal would import from an FBX file of one render mesh and its colliders."""
    scene, result = read_with_assimp(path), ImportedAssetFile()
    space = _fbx_space(scene)
    [render] = [
        each
        for each in scene.nodes
        if each.name[:4].upper() not in {f"{p}_" for p in _UNREAL_SHAPES}
    ]
    for mesh in render.meshes:
        result.add_render_mesh(render.name, mesh, space @ render.matrix)
    for number, node in enumerate(each for each in scene.nodes if each is not render):
        assert re.fullmatch(rf"U.._{re.escape(render.name)}_{number:02}", node.name)
        [mesh] = node.meshes
        placed = _UNREAL_SHAPES[node.name[:3]](apply_matrix(space @ node.matrix, mesh.corners))
        result.colliders.append(ImportedCollider(node.name, placed))
    return result


def _unity_shape(kind, corners):
    """Return the collider that Hitscan's Unity editor script makes of a mesh marked as `kind`."""
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    half, centre = (high - low) / 2, (high + low) / 2
    if kind == "capsule":
        return Capsule(half.min(), half.max()).at(
            matrix=_pose_along_axis(centre, np.eye(3)[half.argmax()])
        )
    if kind == "hull":
        assert len(corners) <= 255
        return _checked_hull(corners, 129).at()
    if kind == "mesh":
        return triangle_mesh(corners).at()
    return (Box(half) if kind == "box" else Sphere(half[0])).at(centre)


def _require_uniform_scale(matrix):
    """Assert that `matrix` has a uniform scale and does not mirror, and return it."""
    square = matrix[:3, :3].T @ matrix[:3, :3]
    assert np.allclose(square / square[0, 0], np.eye(3), atol=1e-5)
    assert np.linalg.det(matrix) > 0
    return matrix


def unity(path):
    """Return what Unity would import from an FBX file, with Hitscan's editor script installed."""
    scene, result = read_with_assimp(path), ImportedAssetFile()
    for node in scene.nodes:
        matrix = _require_uniform_scale(_fbx_space(scene) @ node.matrix)
        custom_properties = node.properties
        result.origins[node.name] = matrix[:3, 3]
        if "hitscan_shape" not in custom_properties:
            for mesh in node.meshes:
                result.add_render_mesh(node.name, mesh, matrix)
            continue
        local = _unity_shape(custom_properties["hitscan_shape"], node.meshes[0].corners)
        assert not (custom_properties["hitscan_trigger"] and isinstance(local.shape, Mesh))
        coefficients = (
            custom_properties["hitscan_friction"],
            custom_properties["hitscan_restitution"],
        )
        placed = local.shape.at(matrix=matrix @ local.matrix)
        result.colliders.append(
            ImportedCollider(
                node.name,
                placed,
                node.parent,
                bool(custom_properties["hitscan_trigger"]),
                coefficients,
            )
        )
    return result


def gltf_document(path):
    """Return the parsed JSON chunk of a GLB file."""
    content = path.read_bytes()
    return json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])


def validate(path):
    """Assert that Khronos's glTF validator reports no error and no warning for a file.

    It warns of any skinned mesh below another node, which every engine takes.
    """
    advice = "install Node.js, then: npm install --prefix .envs/readers gltf-validator"
    require_installed(VALIDATOR.is_dir() and shutil.which("node"), advice)
    process = subprocess.run(
        ["node", "-e", _VALIDATE, VALIDATOR, path], capture_output=True, check=True
    )
    messages = json.loads(process.stdout)["issues"]["messages"]
    assert [
        each
        for each in messages
        if each["severity"] < 2 and "NODE_SKINNED_MESH" not in each["code"]
    ] == []


def _godot_shape(shape, meshes):
    """Return the collider that Godot makes of an OMI_physics_shape entry, in glTF's axes.

    Godot reads the key `radius`, and takes a capsule's height to be from tip to tip.
    """
    kind, sizes = shape["type"], shape[shape["type"]]
    if kind in {"convex", "trimesh"}:
        [corners] = [each.corners for each in meshes[f"mesh {sizes['mesh']}"]]
        return (_checked_hull(corners, 255) if kind == "convex" else triangle_mesh(corners)).at()
    if kind in {"capsule", "cylinder"}:
        solid = (Capsule if kind == "capsule" else Cylinder)(sizes["radius"], sizes["height"] / 2)
        return solid.at(matrix=FROM_Y_UP.T)
    return (Box(np.divide(sizes["size"], 2)) if kind == "box" else Sphere(sizes["radius"])).at()


def gltf_meshes(path):
    """Return every mesh of a GLB file as a list of its parts, keyed "mesh 0", "mesh 1" and so on.

    assimp loads only the meshes that a node uses, so it is given a copy with a node for each.
    """
    document, content = gltf_document(path), path.read_bytes()
    numbers = list(range(len(document.get("meshes", ()))))
    if not numbers:
        return {}
    document["nodes"] = [{"name": f"mesh {number}", "mesh": number} for number in numbers]
    document["scenes"] = [{"nodes": numbers}]
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    rest = text + content[20 + int.from_bytes(content[12:16], "little") :]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(
            struct.pack("<4sIII4s", b"glTF", 2, 20 + len(rest), len(text), b"JSON") + rest
        )
        return {node.name: node.meshes for node in read_with_assimp(copy).nodes}


def godot(path):
    """Validate a GLB file, and return what Godot would import from it."""
    validate(path)
    scene, document, result = read_with_assimp(path), gltf_document(path), ImportedAssetFile()
    meshes = gltf_meshes(path)
    bodies = {
        n["name"]: n.get("extensions", {}).get("OMI_physics_body", {}) for n in document["nodes"]
    }
    for node in scene.nodes:
        assert not re.search(
            r"[-_$]((conv)?col(only)?|rigid|noimp|navmesh|vehicle|wheel)[\d_ ]*$", node.name.lower()
        )
        matrix, body = _require_uniform_scale(FROM_Y_UP @ node.matrix), bodies[node.name]
        result.origins[node.name] = matrix[:3, 3]
        for mesh in node.meshes:
            result.add_render_mesh(node.name, mesh, matrix)
        use = body.get("collider") or body.get("trigger", {})
        lists = document.get("extensions")
        coefficients = None
        if "shape" not in use:
            continue
        if "collider" in body:  # Godot joins a shape to no body but its parent
            assert list(bodies[node.parent]) == ["motion"]
            material = lists["OMI_physics_body"]["physicsMaterials"][use["physicsMaterial"]]
            coefficients = material["staticFriction"], material["restitution"]
        else:
            assert list(bodies).index(node.name) in bodies[node.parent]["trigger"]["nodes"]
        local = _godot_shape(lists["OMI_physics_shape"]["shapes"][use["shape"]], meshes)
        placed = local.shape.at(matrix=matrix @ local.matrix)
        result.colliders.append(
            ImportedCollider(node.name, placed, node.parent, "trigger" in body, coefficients)
        )
    return result


def pxr():
    """Import and return USD's `pxr` package, using the copy that Blender bundles if there
    is one.
    """
    getattr(bpy.utils, "expose_bundled_modules", lambda: None)()
    import pxr.Usd
    import pxr.UsdGeom
    import pxr.UsdPhysics
    import pxr.UsdShade

    return pxr


def _usd_corners(prim):
    """Return the triangles of a USD mesh prim, as an (n, 3, 3) array."""
    mesh = pxr().UsdGeom.Mesh(prim)
    assert set(mesh.GetFaceVertexCountsAttr().Get()) == {3}
    indices = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3))
    return np.array(mesh.GetPointsAttr().Get(), float)[indices]


def _usd_shape(prim):
    """Return the Hitscan shape that a USD collision prim describes."""
    values = {each.GetName(): each.Get() for each in prim.GetAttributes()}
    assert (values["purpose"], values.get("axis", "Z")) == ("guide", "Z")
    match prim.GetTypeName(), values.get("physics:approximation"):
        case "Cube", None:
            return Box([values["size"] / 2] * 3)
        case "Sphere", None:
            return Sphere(values["radius"])
        case "Capsule", None:
            return Capsule(values["radius"], values["radius"] + values["height"] / 2)
        case "Cylinder", None:
            return Cylinder(values["radius"], values["height"] / 2)
        case "Mesh", "convexHull":
            return _checked_hull(_usd_corners(prim), np.inf)
        case "Mesh", "none":
            return triangle_mesh(_usd_corners(prim))
    raise AssertionError(prim)


def _usd_meshes(prim):
    """Yield a USD mesh prim's triangles, as one mesh for each of its material subsets."""
    geometry, corners = pxr().UsdGeom, _usd_corners(prim)
    layers = {}
    for each in geometry.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
        if each.GetInterpolation() == "faceVarying":
            values = np.reshape(each.ComputeFlattened(), (len(corners), 3, -1))
            layers.setdefault(each.GetTypeName().role, []).append(values)
    normals = np.reshape(geometry.Mesh(prim).GetNormalsAttr().Get(), (-1, 3, 3))
    subsets = {each: list(each.GetAttribute("indices").Get()) for each in prim.GetChildren()}
    for owner, faces in (subsets or {prim: slice(None)}).items():
        material = pxr().UsdShade.MaterialBindingAPI(owner).ComputeBoundMaterial()[0].GetPrim()
        uvs, colours = (
            [each[faces] for each in layers.get(role, [])]
            for role in ("TextureCoordinate", "Color")
        )
        name = material.GetName() if material else ""
        yield assimp.AssimpMesh("", corners[faces], normals[faces], uvs, colours, name)


def usd(path):
    """Return the colliders and render meshes of a USD file, as Pixar's library reads them."""
    modules, result = pxr(), ImportedAssetFile()
    with utf8_paths():
        stage = modules.Usd.Stage.Open(str(path))
    geometry = modules.UsdGeom
    physics = modules.UsdPhysics
    assert (geometry.GetStageUpAxis(stage), geometry.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert list(stage.GetPseudoRoot().GetChildren()) == [stage.GetDefaultPrim()]
    for prim in filter(geometry.Xformable, stage.Traverse()):
        matrix = np.array(geometry.Xformable(prim).ComputeLocalToWorldTransform(0)).T
        result.origins[prim.GetName()] = matrix[:3, 3]
        if prim.HasAPI(physics.CollisionAPI):
            bound = modules.UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0]
            material = physics.MaterialAPI(bound.GetPrim())
            coefficients = (
                material.GetStaticFrictionAttr().Get(),
                material.GetRestitutionAttr().Get(),
            )
            is_off = not physics.CollisionAPI(prim).GetCollisionEnabledAttr().Get()
            placed, body = _usd_shape(prim).at(matrix=matrix), prim.GetParent().GetName()
            result.colliders.append(
                ImportedCollider(prim.GetName(), placed, body, is_off, coefficients)
            )
        elif prim.IsA(geometry.Mesh):
            for mesh in _usd_meshes(prim):
                result.add_render_mesh(prim.GetName(), mesh, matrix)
    return result


IMPORTERS = {"UNREAL": unreal, "GODOT": godot, "UNITY": unity, "USD": usd}
SUFFIXES = {"UNREAL": ".fbx", "GODOT": ".glb", "UNITY": ".fbx", "USD": ".usdc"}
