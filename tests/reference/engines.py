"""What each engine would make of an exported file, by its documented rules and others' readers.

Everything comes back in metres, with Z up.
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

from environments import ROOT
from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, PlacedShape, Sphere, World

from . import assimp
from .readers import need
from .shapes import moved

VALIDATOR = ROOT / ".envs/readers/node_modules/gltf-validator"
FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])

_VALIDATE = """
const bytes = new Uint8Array(require("fs").readFileSync(process.argv[2]));
require(process.argv[1]).validateBytes(bytes).then(report => console.log(JSON.stringify(report)));
"""


@dataclass
class Collider:
    name: str
    placed: PlacedShape
    body: str | None = None
    is_trigger: bool = False
    grip: tuple[float, float] | None = None


@dataclass
class Imported:
    colliders: list[Collider] = field(default_factory=list)
    meshes: list[assimp.Mesh] = field(default_factory=list)
    origins: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def kinds(self):
        return sorted(type(each.placed.shape).__name__ for each in self.colliders)

    @property
    def corners(self):
        return np.concatenate([each.corners for each in self.meshes])

    def collision(self):
        world = World()
        world.add([each.placed for each in self.colliders])
        return world

    def show(self, name, mesh, matrix):
        normals = mesh.normals @ np.linalg.inv(matrix[:3, :3])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        corners = moved(matrix, mesh.corners)
        self.meshes.append(
            assimp.Mesh(name, corners, normals, mesh.uvs, mesh.colours, mesh.material)
        )


def triangle_mesh(corners):
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))


def face_normals(corners):
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def with_assimp(path):
    need(assimp.library(), "install assimp; on Debian: apt-get install assimp-utils")
    return assimp.read(path)


def _convex(corners, most_vertices):
    """A hull, from a mesh that is closed, convex and facing outward."""
    points, indices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    edges = [(t[i - 1], t[i]) for t in indices.reshape(-1, 3).tolist() for i in range(3)]
    assert sorted(edges) == sorted((b, a) for a, b in edges)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    heights = areas @ points.T - np.einsum("ij,ij->i", areas, corners[:, 0])[:, None]
    assert heights.max() <= 1e-5 * np.ptp(points, axis=0).max() ** 3
    assert len(points) <= most_vertices
    return Hull(points)


def _frame(centre, z_axis):
    matrix = np.eye(4)
    across = np.linalg.svd([z_axis])[2][1]
    matrix[:3] = np.transpose([across, np.cross(z_axis, across), z_axis, centre])
    return matrix


def _unreal_box(corners):
    """Exactly three perpendicular pairs of parallel planes."""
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
    """Bounds that are a cube, and vertices equally far from their centre, each within 5%."""
    points = corners.reshape(-1, 3)
    sides, centre = np.ptp(points, axis=0), (points.min(axis=0) + points.max(axis=0)) / 2
    radii = np.linalg.norm(points - centre, axis=1)
    assert max(sides.max() / sides.min(), radii.max() / radii.min()) < 1.05
    return Sphere(sides.max() / 2).at(centre)


def _unreal_capsule(corners):
    """The axis joins the two farthest vertices."""
    points = np.unique(corners.reshape(-1, 3), axis=0)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    a, b = points[list(np.unravel_index(distances.argmax(), distances.shape))]
    axis = (b - a) / distances.max()
    radius = np.linalg.norm(np.cross(points - a, axis), axis=1).max()
    return Capsule(radius, distances.max() / 2).at(matrix=_frame((a + b) / 2, axis))


_UNREAL_SHAPES = {
    "UBX": _unreal_box,
    "USP": _unreal_sphere,
    "UCP": _unreal_capsule,
    "UCX": lambda corners: _convex(corners, 255).at(),
}


def _fbx_space(scene):
    declared = scene.properties
    axes = [
        declared[f"{name}Axis{sign}"] for name in ("Up", "Front", "Coord") for sign in ("", "Sign")
    ]
    turn = {(2, 1, 1, -1, 0, 1): np.eye(4), (1, 1, 2, 1, 0, 1): FROM_Y_UP}[tuple(axes)]
    return np.diag([declared["UnitScaleFactor"] / 100] * 3 + [1]) @ turn


def unreal(path):
    scene, result = with_assimp(path), Imported()
    space = _fbx_space(scene)
    [render] = [
        each
        for each in scene.nodes
        if each.name[:4].upper() not in {f"{p}_" for p in _UNREAL_SHAPES}
    ]
    for mesh in render.meshes:
        result.show(render.name, mesh, space @ render.matrix)
    for number, node in enumerate(each for each in scene.nodes if each is not render):
        assert re.fullmatch(rf"U.._{re.escape(render.name)}_{number:02}", node.name)
        [mesh] = node.meshes
        placed = _UNREAL_SHAPES[node.name[:3]](moved(space @ node.matrix, mesh.corners))
        result.colliders.append(Collider(node.name, placed))
    return result


def _unity_shape(kind, corners):
    """As the editor script sizes a component."""
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    half, centre = (high - low) / 2, (high + low) / 2
    if kind == "capsule":
        return Capsule(half.min(), half.max()).at(matrix=_frame(centre, np.eye(3)[half.argmax()]))
    if kind == "hull":
        assert len(corners) <= 255
        return _convex(corners, 129).at()
    if kind == "mesh":
        return triangle_mesh(corners).at()
    return (Box(half) if kind == "box" else Sphere(half[0])).at(centre)


def _evenly_scaled(matrix):
    square = matrix[:3, :3].T @ matrix[:3, :3]
    assert np.allclose(square / square[0, 0], np.eye(3), atol=1e-5)
    assert np.linalg.det(matrix) > 0
    return matrix


def unity(path):
    scene, result = with_assimp(path), Imported()
    for node in scene.nodes:
        matrix, marks = _evenly_scaled(_fbx_space(scene) @ node.matrix), node.properties
        result.origins[node.name] = matrix[:3, 3]
        if "hitscan_shape" not in marks:
            for mesh in node.meshes:
                result.show(node.name, mesh, matrix)
            continue
        own = _unity_shape(marks["hitscan_shape"], node.meshes[0].corners)
        assert not (marks["hitscan_trigger"] and isinstance(own.shape, Mesh))
        grip = marks["hitscan_friction"], marks["hitscan_restitution"]
        placed = own.shape.at(matrix=matrix @ own.matrix)
        result.colliders.append(
            Collider(node.name, placed, node.parent, bool(marks["hitscan_trigger"]), grip)
        )
    return result


def gltf_document(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])


def validate(path):
    """Khronos's validator has neither an error nor a warning."""
    advice = "install Node.js, then: npm install --prefix .envs/readers gltf-validator"
    need(VALIDATOR.is_dir() and shutil.which("node"), advice)
    done = subprocess.run(
        ["node", "-e", _VALIDATE, VALIDATOR, path], capture_output=True, check=True
    )
    messages = json.loads(done.stdout)["issues"]["messages"]
    assert [each for each in messages if each["severity"] < 2] == []


def _godot_shape(shape, meshes):
    """In glTF's axes. Godot takes `radius`, and a capsule's height from tip to tip."""
    kind, sizes = shape["type"], shape[shape["type"]]
    if kind in {"convex", "trimesh"}:
        [corners] = [each.corners for each in meshes[f"mesh {sizes['mesh']}"]]
        return (_convex(corners, 255) if kind == "convex" else triangle_mesh(corners)).at()
    if kind in {"capsule", "cylinder"}:
        made = (Capsule if kind == "capsule" else Cylinder)(sizes["radius"], sizes["height"] / 2)
        return made.at(matrix=FROM_Y_UP.T)
    return (Box(np.divide(sizes["size"], 2)) if kind == "box" else Sphere(sizes["radius"])).at()


def gltf_meshes(path):
    """Every mesh of a file. assimp loads only those that a node shows, so a copy shows them all."""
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
        return {node.name: node.meshes for node in with_assimp(copy).nodes}


def godot(path):
    validate(path)
    scene, document, result = with_assimp(path), gltf_document(path), Imported()
    meshes = gltf_meshes(path)
    bodies = {
        n["name"]: n.get("extensions", {}).get("OMI_physics_body", {}) for n in document["nodes"]
    }
    for node in scene.nodes:
        assert not re.search(
            r"[-_$]((conv)?col(only)?|rigid|noimp|navmesh|vehicle|wheel)[\d_ ]*$", node.name.lower()
        )
        matrix, body = _evenly_scaled(FROM_Y_UP @ node.matrix), bodies[node.name]
        result.origins[node.name] = matrix[:3, 3]
        for mesh in node.meshes:
            result.show(node.name, mesh, matrix)
        use = body.get("collider") or body.get("trigger", {})
        lists = document.get("extensions")
        grip = None
        if "shape" not in use:
            continue
        if "collider" in body:  # Godot joins a shape to no body but its parent
            assert list(bodies[node.parent]) == ["motion"]
            material = lists["OMI_physics_body"]["physicsMaterials"][use["physicsMaterial"]]
            grip = material["staticFriction"], material["restitution"]
        else:
            assert list(bodies).index(node.name) in bodies[node.parent]["trigger"]["nodes"]
        own = _godot_shape(lists["OMI_physics_shape"]["shapes"][use["shape"]], meshes)
        placed = own.shape.at(matrix=matrix @ own.matrix)
        result.colliders.append(Collider(node.name, placed, node.parent, "trigger" in body, grip))
    return result


def pxr():
    getattr(bpy.utils, "expose_bundled_modules", lambda: None)()
    import pxr.Usd
    import pxr.UsdGeom
    import pxr.UsdPhysics
    import pxr.UsdShade

    return pxr


def _usd_corners(prim):
    mesh = pxr().UsdGeom.Mesh(prim)
    assert set(mesh.GetFaceVertexCountsAttr().Get()) == {3}
    indices = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3))
    return np.array(mesh.GetPointsAttr().Get(), float)[indices]


def _usd_shape(prim):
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
            return _convex(_usd_corners(prim), np.inf)
        case "Mesh", "none":
            return triangle_mesh(_usd_corners(prim))
    raise AssertionError(prim)


def _usd_meshes(prim):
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
        yield assimp.Mesh("", corners[faces], normals[faces], uvs, colours, name)


def usd(path):
    modules, result = pxr(), Imported()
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
            grip = material.GetStaticFrictionAttr().Get(), material.GetRestitutionAttr().Get()
            is_off = not physics.CollisionAPI(prim).GetCollisionEnabledAttr().Get()
            placed, body = _usd_shape(prim).at(matrix=matrix), prim.GetParent().GetName()
            result.colliders.append(Collider(prim.GetName(), placed, body, is_off, grip))
        elif prim.IsA(geometry.Mesh):
            for mesh in _usd_meshes(prim):
                result.show(prim.GetName(), mesh, matrix)
    return result


IMPORTERS = {"UNREAL": unreal, "GODOT": godot, "UNITY": unity, "USD": usd}
SUFFIXES = {"UNREAL": ".fbx", "GODOT": ".glb", "UNITY": ".fbx", "USD": ".usdc"}
