"""Writing a USD stage with UsdPhysics, built around the meshes and materials that Blender
exported.
"""

import contextlib
import glob
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdShade, UsdUtils, Vt

from ...core import PhysicalMaterial
from ...core.geometry.transforms import quaternion_from_matrix
from ...tasks import Progress, reporting
from ..windows_paths import utf8_paths
from .colliders import ExportCollider
from .layout import ExportMotion, ExportNode
from .local_nodes import LocalNode
from .meshes import ExportMesh

BLENDER_ROOT_PATH, TRIGGER_ATTRIBUTE = "/root", "hitscan:trigger"

_TEXTURES, _HASH_LENGTH = "textures", 8


@contextlib.contextmanager
def _usd_errors_as_os_errors() -> Iterator[None]:
    """Turn USD's own exception, raised for a file that cannot be written or is truncated, into
    `OSError`.
    """
    try:
        yield
    except Tf.ErrorException as error:
        raise OSError(error.args[0].commentary) from None


@utf8_paths()
@_usd_errors_as_os_errors()
def restore_texture_paths(source: Path, uncopied: Path, files: set[Path]) -> None:
    """Edit the stage `source` so that it refers to the texture `files` where they are, and not to
    Blender's copies.

    `uncopied` is the same export made without copying textures, and supplies the original paths.
    """
    layer = Sdf.Layer.FindOrOpen(str(source))
    uncopied_layer = Sdf.Layer.OpenAsAnonymous(str(uncopied))

    def restore(path: Any) -> None:
        value = path.IsPrimPropertyPath() and getattr(
            uncopied_layer.GetAttributeAtPath(path), "default", None
        )
        if isinstance(value, Sdf.AssetPath) and Path(value.path).resolve() in files:
            layer.GetAttributeAtPath(path).default = value

    uncopied_layer.Traverse(BLENDER_ROOT_PATH, restore)
    layer.Save()


def _copy_textures(layer: Any, source: Path, folder: Path) -> None:
    """Copy a layer's textures from `source` into `textures` under `folder`, and make the layer
    refer to the copies.

    Each copy's name begins with a hash of its content, so that none replaces another.
    """

    def copy_texture(reference: str) -> str:
        file = source / reference
        files = sorted(file.parent.glob(glob.escape(file.name).replace("<UDIM>", "1???")))
        if not (reference and files):
            return reference
        digest = hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()
        (folder / _TEXTURES).mkdir(exist_ok=True)
        for each in files:
            shutil.copyfile(each, folder / _TEXTURES / f"{digest[:_HASH_LENGTH]}_{each.name}")
        return f"./{_TEXTURES}/{digest[:_HASH_LENGTH]}_{file.name}"

    UsdUtils.ModifyAssetPaths(layer, copy_texture)


def _add_rigid_body(prim: Any, motion: ExportMotion) -> None:
    """Apply RigidBodyAPI to a prim, and MassAPI too if the motion has a centre of mass."""
    UsdPhysics.RigidBodyAPI.Apply(prim).CreateKinematicEnabledAttr(motion.kind == "kinematic")
    if motion.centre is not None:
        mass_api = UsdPhysics.MassAPI.Apply(prim)
        mass_api.CreateMassAttr(motion.mass)
        mass_api.CreateCenterOfMassAttr(Gf.Vec3f(*motion.centre.tolist()))


class _UsdStageBuilder:
    """A builder that adds one prim to a USD stage for each node.

    `exported` gives the path of Blender's prim for each render mesh.
    """

    def __init__(self, stage: Any, root: Any, exported: dict[ExportMesh, Any]) -> None:
        self._stage, self._root, self._exported = stage, root, exported
        self._paths: dict[ExportNode, Any] = {}
        self._first_uses: dict[ExportMesh, Any] = {}
        self._materials: dict[PhysicalMaterial, Any] = {}

    def add(self, local: LocalNode) -> None:
        """Define a node's prim, with its transform and its physics.

        Its parent must have been added.
        """
        node, collider = local.node, local.node.collider
        path = self._paths[node.parent].AppendChild(node.name) if node.parent else self._root
        self._paths[node], scale = path, [local.scale] * 3
        if collider and collider.kind not in {"hull", "mesh"}:
            prim = self._define_primitive(path, collider)
            scale = (2 * collider.half_extents).tolist() if collider.kind == "box" else [1.0] * 3
        elif local.mesh:
            prim = self._define_mesh(path, local.mesh)
        else:
            prim = UsdGeom.Xform.Define(self._stage, path)
        prim.ClearXformOpOrder()
        prim.AddTranslateOp().Set(Gf.Vec3d(*local.position.tolist()))
        rotation = Gf.Quatd(*quaternion_from_matrix(local.rotation).tolist())
        prim.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(rotation)
        prim.AddScaleOp().Set(Gf.Vec3f(*scale))
        if collider:
            self._add_collision(prim, collider)
        if node.motion and node.motion.kind != "static":
            _add_rigid_body(prim.GetPrim(), node.motion)

    def _define_primitive(self, path: Any, collider: ExportCollider) -> Any:
        """Define and return a Cube, Sphere, Capsule or Cylinder for a collider.

        A Cube has size 1, and is scaled by the caller.
        """
        radius, _, half_height = half = collider.half_extents.tolist()
        schema = getattr(UsdGeom, "Cube" if collider.kind == "box" else collider.kind.capitalize())
        prim = schema.Define(self._stage, path)
        if collider.kind == "box":
            prim.CreateSizeAttr(1.0)
            half = [0.5] * 3
        else:
            prim.CreateRadiusAttr(radius)
        if collider.kind in {"capsule", "cylinder"}:
            prim.CreateAxisAttr(UsdGeom.Tokens.z)
            prim.CreateHeightAttr(2 * (half_height - radius * (collider.kind == "capsule")))
        prim.CreateExtentAttr([-Gf.Vec3f(*half), Gf.Vec3f(*half)])
        return prim

    def _define_mesh(self, path: Any, source: ExportMesh) -> Any:
        """Define and return a Mesh prim.

        A mesh that has been used before becomes a reference to its first prim.
        """
        first = self._first_uses.setdefault(source, path)
        if first == path and source in self._exported:
            layer = self._stage.GetRootLayer()
            Sdf.CopySpec(layer, self._exported[source], layer, path)
        mesh = UsdGeom.Mesh.Define(self._stage, path)
        if first != path:
            mesh.GetPrim().GetReferences().AddInternalReference(first)
        elif source not in self._exported:
            points = Vt.Vec3fArray.FromNumpy(source.vertices.astype("f4"))
            mesh.CreatePointsAttr(points)
            mesh.CreateFaceVertexIndicesAttr(source.triangles.ravel().tolist())
            mesh.CreateFaceVertexCountsAttr([3] * len(source.triangles))
            mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
            mesh.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))
        return mesh

    def _add_collision(self, shape: Any, collider: ExportCollider) -> None:
        """Make a prim a collider with a physics material.

        UsdPhysics has no triggers, so a trigger is disabled and marked.
        """
        prim = shape.GetPrim()
        shape.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(prim).CreateCollisionEnabledAttr(not collider.is_trigger)
        prim.CreateAttribute(TRIGGER_ATTRIBUTE, Sdf.ValueTypeNames.Bool).Set(collider.is_trigger)
        if prim.IsA(UsdGeom.Mesh):
            approximation = "convexHull" if collider.kind == "hull" else "none"
            UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(approximation)
        binding = UsdShade.MaterialBindingAPI.Apply(prim)
        binding.Bind(self._physics_material(collider.material), materialPurpose="physics")

    def _physics_material(self, values: PhysicalMaterial) -> Any:
        """Return the material prim for a physical material, defining it on first use."""
        if values not in self._materials:
            scope = UsdGeom.Scope.Define(self._stage, self._root.AppendChild("_physics_materials"))
            name = Tf.MakeValidIdentifier(values.name)
            while scope.GetPrim().GetChild(name):
                name += "_"
            material = UsdShade.Material.Define(self._stage, scope.GetPath().AppendChild(name))
            physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
            physics.CreateStaticFrictionAttr(values.friction)
            physics.CreateDynamicFrictionAttr(values.friction)
            physics.CreateRestitutionAttr(values.restitution)
            physics.CreateDensityAttr(values.density)
            self._materials[values] = material
        return self._materials[values]


@utf8_paths()
@_usd_errors_as_os_errors()
def write_usd(
    path: Path,
    local_nodes: list[LocalNode],
    source: Path,
    names: dict[ExportMesh, str],
    progress: Progress,
) -> None:
    """Write nodes to a USD stage at `path`, and copy their textures beside it.

    `source` is a stage from Blender's exporter that holds the render meshes, each as the object
    that `names` gives.
    """
    stage = Usd.Stage.CreateInMemory()
    layer, root = stage.GetRootLayer(), Sdf.Path(f"/{local_nodes[0].node.name}")
    if names:
        exported = Sdf.Layer.OpenAsAnonymous(str(source))
        Sdf.CopySpec(exported, BLENDER_ROOT_PATH, layer, root)
        layer.GetPrimAtPath(root).ClearInfo("customData")
    holders = {mesh: root.AppendChild(name) for mesh, name in names.items()}
    meshes = {key: layer.GetPrimAtPath(each).nameChildren[0].path for key, each in holders.items()}
    builder = _UsdStageBuilder(stage, root, meshes)
    for local in reporting(local_nodes, progress):
        builder.add(local)
    for holder in holders.values():
        stage.RemovePrim(holder)
    stage.SetDefaultPrim(stage.GetPrimAtPath(root))
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    _copy_textures(layer, source.parent, path.parent)
    layer.Export(str(path))
