"""Writing a USD stage that places exported assets and markers."""

from pathlib import Path

from pxr import Gf, Sdf

from ...core.geometry.transforms import quaternion_from_matrix
from ..windows_paths import utf8_paths
from .placements import Placement
from .usd import new_layer, usd_errors_as_os_errors

_ROOT = "/Level"


@utf8_paths()
@usd_errors_as_os_errors()
def write_usd_level(path: Path, placements: dict[str, Placement]) -> None:
    """Write a stage with a prim for each placement, under its exported name.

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
    layer.Export(str(path))
