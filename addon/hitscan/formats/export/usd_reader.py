"""Reading an exported USD stage back, with its UsdPhysics colliders and bodies."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from ...core.fitting.rescaling import make_primitive
from ...core.geometry.transforms import affine_matrix, transform_points
from ...core.runtime.arrays import Array
from ...tasks import Progress, ignore_progress, reporting
from ..windows_paths import utf8_paths
from .colliders import tessellate
from .layout import ExportMotion
from .local_nodes import Y_UP
from .meshes import LIGHTMAP_PRIMVAR
from .usd import TRIGGER_ATTRIBUTE
from .verification import EMPTY_NODE, RENDER_MESH, FileNode, origin_triangle


def _read_shape(prim: Any) -> tuple[str, Array]:
    """Return the collider kind of a geometric prim and its triangles' corners, (n, 3, 3), in its
    own space.
    """
    kind = prim.GetTypeName().lower()

    def value(name: str) -> Any:
        return prim.GetAttribute(name).Get()

    if kind == "mesh":
        corners = np.array(value("points"))[np.reshape(value("faceVertexIndices"), (-1, 3))]
        return "hull" if value("physics:approximation") == "convexHull" else "mesh", corners
    if kind == "cube":
        kind, half = "box", np.full(3, value("size") / 2)
    else:
        radius, straight = value("radius"), 0 if kind == "sphere" else value("height")
        half = np.array([radius, radius, straight / 2 + radius * (kind != "cylinder")])
    mesh = tessellate(make_primitive(kind, half))
    return kind, mesh.vertices[mesh.triangles]


def _bound_material(prim: Any, purpose: str = "") -> Any:
    """Return the material prim that is bound to a prim for a purpose.

    It is invalid, and so false, if there is none.
    """
    return UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(purpose)[0].GetPrim()


def _read_motion(prim: Any) -> ExportMotion:
    """Return a prim's motion type, its mass in kilograms and its centre of mass in its
    own space.
    """
    if not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        return ExportMotion()
    is_kinematic = UsdPhysics.RigidBodyAPI(prim).GetKinematicEnabledAttr().Get()
    motion = ExportMotion("kinematic" if is_kinematic else "dynamic")
    if not prim.HasAPI(UsdPhysics.MassAPI):
        return motion
    mass_api = UsdPhysics.MassAPI(prim)
    mass = mass_api.GetMassAttr().Get() * UsdPhysics.GetStageKilogramsPerUnit(prim.GetStage())
    return ExportMotion(motion.kind, mass, np.array(mass_api.GetCenterOfMassAttr().Get()))


def _read_prim(prim: Any, matrix: Array) -> FileNode:
    """Return the `FileNode` for a prim. `matrix` leads from its space to metres with Z up."""
    parent = prim.GetParent()
    found = FileNode(
        prim.GetName(),
        None if parent.IsPseudoRoot() else parent.GetName(),
        EMPTY_NODE,
        origin_triangle(matrix),
        motion=_read_motion(prim).transformed(matrix),
    )
    if not prim.IsA(UsdGeom.Gprim):
        return found
    found.kind, corners = _read_shape(prim)
    found.corners = transform_points(matrix, corners)
    if prim.HasAPI(UsdPhysics.CollisionAPI):
        enabled = UsdPhysics.CollisionAPI(prim).GetCollisionEnabledAttr().Get()
        found.is_trigger = not enabled or bool(prim.GetAttribute(TRIGGER_ATTRIBUTE).Get())
        if material := _bound_material(prim, "physics"):
            physics = UsdPhysics.MaterialAPI(material)
            found.friction_and_restitution = (
                physics.GetDynamicFrictionAttr().Get(),
                physics.GetRestitutionAttr().Get(),
            )
    else:
        variables = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
        bound = filter(None, map(_bound_material, [prim, *prim.GetChildren()]))
        found.kind, found.material_count = RENDER_MESH, len({each.GetPath() for each in bound})
        found.uv_map_count = sum(
            each.GetTypeName() == Sdf.ValueTypeNames.TexCoord2fArray for each in variables
        )
        if second := UsdGeom.PrimvarsAPI(prim).GetPrimvar(LIGHTMAP_PRIMVAR):
            uvs = np.array(second.ComputeFlattened())
            found.second_uvs = uvs.reshape(-1, 3, 2) if uvs.size == 6 * len(corners) else None
        found.has_normals = any(
            prim.GetAttribute(name).Get() for name in ("normals", "primvars:normals")
        )
    return found


def _read_joint(prim: Any, matrix_of: Callable[[Any], Array]) -> FileNode:
    """Return the `FileNode` for a joint, at its first frame."""
    joint = UsdPhysics.Joint(prim)
    paths = [*joint.GetBody0Rel().GetTargets(), *joint.GetBody1Rel().GetTargets()]
    bodies = [*map(prim.GetStage().GetPrimAtPath, paths)]
    origin = affine_matrix(np.eye(3), np.array(joint.GetLocalPos0Attr().Get()))
    corners = origin_triangle(matrix_of(bodies[0]) @ origin)
    joined = tuple(each.GetName() for each in bodies)
    return FileNode(prim.GetName(), prim.GetParent().GetName(), EMPTY_NODE, corners, joined=joined)


@utf8_paths()
def read_usd(path: Path, progress: Progress = ignore_progress) -> list[FileNode]:
    """Return a node for each transformable prim and joint of a USD stage, in metres with Z up."""
    stage, transforms = Usd.Stage.Open(str(path)), UsdGeom.XformCache()
    space = np.eye(4) if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z else Y_UP.T.copy()
    space[:3] *= UsdGeom.GetStageMetersPerUnit(stage)

    def matrix_of(prim: Any) -> Array:
        matrix: Array = space @ np.array(transforms.GetLocalToWorldTransform(prim)).T
        return matrix

    return [
        _read_joint(prim, matrix_of)
        if prim.IsA(UsdPhysics.Joint)
        else _read_prim(prim, matrix_of(prim))
        for prim in reporting([*stage.Traverse()], progress)
        if prim.IsA(UsdGeom.Xformable) or prim.IsA(UsdPhysics.Joint)
    ]
