"""Reading back a USD stage."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from .comparing import PARENT, RENDER_MESH, Found, origin_of
from .layout import Motion
from .placing import Y_UP
from .solids import primitive, surface_of
from .usd import TRIGGER


def _shape(prim: Any) -> tuple[str, Array]:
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
    surface = surface_of(primitive(kind, half))
    return kind, surface.vertices[surface.triangles]


def _bound(prim: Any, purpose: str = "") -> Any:
    return UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(purpose)[0].GetPrim()


def _motion(prim: Any) -> Motion:
    if not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        return Motion()
    is_kinematic = UsdPhysics.RigidBodyAPI(prim).GetKinematicEnabledAttr().Get()
    motion = Motion("kinematic" if is_kinematic else "dynamic")
    if not prim.HasAPI(UsdPhysics.MassAPI):
        return motion
    weight = UsdPhysics.MassAPI(prim)
    mass = weight.GetMassAttr().Get() * UsdPhysics.GetStageKilogramsPerUnit(prim.GetStage())
    return Motion(motion.kind, mass, np.array(weight.GetCenterOfMassAttr().Get()))


def _read_prim(prim: Any, matrix: Array) -> Found:
    parent = prim.GetParent()
    found = Found(
        prim.GetName(),
        None if parent.IsPseudoRoot() else parent.GetName(),
        PARENT,
        origin_of(matrix),
        motion=_motion(prim).seen_from(matrix),
    )
    if not prim.IsA(UsdGeom.Gprim):
        return found
    found.kind, corners = _shape(prim)
    found.corners = transform_points(matrix, corners)
    if prim.HasAPI(UsdPhysics.CollisionAPI):
        enabled = UsdPhysics.CollisionAPI(prim).GetCollisionEnabledAttr().Get()
        found.is_trigger = not enabled or bool(prim.GetAttribute(TRIGGER).Get())
        if material := _bound(prim, "physics"):
            physics = UsdPhysics.MaterialAPI(material)
            found.grip = physics.GetDynamicFrictionAttr().Get(), physics.GetRestitutionAttr().Get()
    else:
        variables = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
        bound = filter(None, map(_bound, [prim, *prim.GetChildren()]))
        found.kind, found.materials = RENDER_MESH, len({each.GetPath() for each in bound})
        found.uv_maps = sum(
            each.GetTypeName() == Sdf.ValueTypeNames.TexCoord2fArray for each in variables
        )
        found.has_normals = any(
            prim.GetAttribute(name).Get() for name in ("normals", "primvars:normals")
        )
    return found


def read_usd(path: Path) -> list[Found]:
    """The prims of a stage that have a place, in the unit and the axes that it declares."""
    stage, places = Usd.Stage.Open(str(path)), UsdGeom.XformCache()
    space = np.eye(4) if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z else Y_UP.T.copy()
    space[:3] *= UsdGeom.GetStageMetersPerUnit(stage)
    return [
        _read_prim(prim, space @ np.array(places.GetLocalToWorldTransform(prim)).T)
        for prim in stage.Traverse()
        if prim.IsA(UsdGeom.Xformable)
    ]
