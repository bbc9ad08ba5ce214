"""Writing a USD stage that places exported assets and markers, and joins them."""

from pathlib import Path
from typing import Any

from pxr import Gf, Sdf, Usd

from ...core.geometry.transforms import quaternion_from_matrix
from ..windows_paths import utf8_paths
from .level_joints import LevelJoint
from .placements import Placement
from .usd import new_layer, usd_errors_as_os_errors
from .usd_joints import UsdBody, define_joint, filter_static_side

_ROOT = "/Level"


def _add_joints(layer: Any, joints: dict[str, LevelJoint]) -> None:
    """Add a prim for each joint. Each is drafted on a scratch stage, which loads no assets."""
    scratch, draft = Usd.Stage.CreateInMemory(), Sdf.Path("/draft")
    for name, (joint, *bodies) in joints.items():
        a, b = (
            UsdBody("/".join((_ROOT, e.placement, *e.path)), e.matrix, e.static_colliders)
            for e in bodies
        )
        define_joint(scratch, draft, joint, a, b)
        Sdf.CopySpec(scratch.GetRootLayer(), draft, layer, f"{_ROOT}/{name}")
        scratch.RemovePrim(draft)
        filter_static_side(layer, joint, a, b)


@utf8_paths()
@usd_errors_as_os_errors()
def write_usd_level(
    path: Path, placements: dict[str, Placement], joints: dict[str, LevelJoint]
) -> None:
    """Write a stage with a prim for each placement and each joint, under its exported name.

    The assets' files must lie beside it.
    """
    layer, kinds = new_layer(Sdf.Path(_ROOT)), Sdf.ValueTypeNames
    root = layer.GetPrimAtPath(_ROOT)
    root.typeName = "Xform"
    for name, each in placements.items():
        prim = Sdf.PrimSpec(root, name, Sdf.SpecifierDef, "Xform")
        if each.file:
            prim.referenceList.Prepend(Sdf.Reference(f"./{each.file}"))
        rotation = quaternion_from_matrix(each.pose[:3, :3]).tolist()
        operations = {
            "xformOp:translate": (kinds.Double3, Gf.Vec3d(*each.pose[:3, 3].tolist())),
            "xformOp:orient": (kinds.Quatd, Gf.Quatd(*rotation)),
            "xformOp:scale": (kinds.Float3, Gf.Vec3f(*each.scale.tolist())),
        }
        for key, (kind, value) in operations.items():
            Sdf.AttributeSpec(prim, key, kind).default = value
        order = Sdf.AttributeSpec(prim, "xformOpOrder", kinds.TokenArray, Sdf.VariabilityUniform)
        order.default = [*operations]
    _add_joints(layer, joints)
    layer.Export(str(path))
