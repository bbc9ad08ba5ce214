"""A USD stage with UsdPhysics, built around the meshes and materials that Blender exported."""

import contextlib
import glob
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdShade, UsdUtils, Vt

from ...core import PhysicalMaterial
from ...core.geometry.transforms import quaternion_of
from .layout import Motion, Node
from .placing import Placement
from .solids import Solid
from .surfaces import Surface

BLENDERS_ROOT, TRIGGER = "/root", "hitscan:trigger"

_TEXTURES, _DIGEST_LETTERS = "textures", 8


@contextlib.contextmanager
def _failing_as_a_file() -> Iterator[None]:
    """USD has an exception of its own for a file that it cannot write, or that was cut short."""
    try:
        yield
    except Tf.ErrorException as error:
        raise OSError(error.args[0].commentary) from None


@_failing_as_a_file()
def restore_paths(source: Path, uncopied: Path, files: set[Path]) -> None:
    """Have a stage refer to these textures where they are, as its twin does, and not to copies."""
    layer, twin = Sdf.Layer.FindOrOpen(str(source)), Sdf.Layer.OpenAsAnonymous(str(uncopied))

    def restore(path: Any) -> None:
        value = path.IsPrimPropertyPath() and getattr(
            twin.GetAttributeAtPath(path), "default", None
        )
        if isinstance(value, Sdf.AssetPath) and Path(value.path).resolve() in files:
            layer.GetAttributeAtPath(path).default = value

    twin.Traverse(BLENDERS_ROOT, restore)
    layer.Save()


def _gather_textures(layer: Any, source: Path, folder: Path) -> None:
    """Copy textures beside the stage, named by their content so that none replaces another."""

    def moved(reference: str) -> str:
        file = source / reference
        files = sorted(file.parent.glob(glob.escape(file.name).replace("<UDIM>", "1???")))
        if not (reference and files):
            return reference
        digest = hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()
        (folder / _TEXTURES).mkdir(exist_ok=True)
        for each in files:
            shutil.copyfile(each, folder / _TEXTURES / f"{digest[:_DIGEST_LETTERS]}_{each.name}")
        return f"./{_TEXTURES}/{digest[:_DIGEST_LETTERS]}_{file.name}"

    UsdUtils.ModifyAssetPaths(layer, moved)


def _let_move(prim: Any, motion: Motion) -> None:
    UsdPhysics.RigidBodyAPI.Apply(prim).CreateKinematicEnabledAttr(motion.kind == "kinematic")
    if motion.centre is not None:
        weight = UsdPhysics.MassAPI.Apply(prim)
        weight.CreateMassAttr(motion.mass)
        weight.CreateCenterOfMassAttr(Gf.Vec3f(*motion.centre.tolist()))


class _Builder:
    def __init__(self, stage: Any, root: Any, exported: dict[Surface, Any]) -> None:
        self._stage, self._root, self._exported = stage, root, exported
        self._paths: dict[Node, Any] = {}
        self._first_uses: dict[Surface, Any] = {}
        self._materials: dict[PhysicalMaterial, Any] = {}

    def add(self, placement: Placement) -> None:
        node, solid = placement.node, placement.node.solid
        path = self._paths[node.parent].AppendChild(node.name) if node.parent else self._root
        self._paths[node], scale = path, [placement.scale] * 3
        if solid and solid.kind not in {"hull", "mesh"}:
            prim = self._primitive(path, solid)
            scale = (2 * solid.half_extents).tolist() if solid.kind == "box" else [1.0] * 3
        elif placement.surface:
            prim = self._mesh(path, placement.surface)
        else:
            prim = UsdGeom.Xform.Define(self._stage, path)
        prim.ClearXformOpOrder()
        prim.AddTranslateOp().Set(Gf.Vec3d(*placement.position.tolist()))
        rotation = Gf.Quatd(*quaternion_of(placement.rotation).tolist())
        prim.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(rotation)
        prim.AddScaleOp().Set(Gf.Vec3f(*scale))
        if solid:
            self._collide(prim, solid)
        if node.motion and node.motion.kind != "static":
            _let_move(prim.GetPrim(), node.motion)

    def _primitive(self, path: Any, solid: Solid) -> Any:
        radius, _, half_height = half = solid.half_extents.tolist()
        schema = getattr(UsdGeom, "Cube" if solid.kind == "box" else solid.kind.capitalize())
        prim = schema.Define(self._stage, path)
        if solid.kind == "box":
            prim.CreateSizeAttr(1.0)
            half = [0.5] * 3
        else:
            prim.CreateRadiusAttr(radius)
        if solid.kind in {"capsule", "cylinder"}:
            prim.CreateAxisAttr(UsdGeom.Tokens.z)
            prim.CreateHeightAttr(2 * (half_height - radius * (solid.kind == "capsule")))
        prim.CreateExtentAttr([-Gf.Vec3f(*half), Gf.Vec3f(*half)])
        return prim

    def _mesh(self, path: Any, surface: Surface) -> Any:
        first = self._first_uses.setdefault(surface, path)
        if first == path and surface in self._exported:
            layer = self._stage.GetRootLayer()
            Sdf.CopySpec(layer, self._exported[surface], layer, path)
        mesh = UsdGeom.Mesh.Define(self._stage, path)
        if first != path:
            mesh.GetPrim().GetReferences().AddInternalReference(first)
        elif surface not in self._exported:
            points = Vt.Vec3fArray.FromNumpy(surface.vertices.astype("f4"))
            mesh.CreatePointsAttr(points)
            mesh.CreateFaceVertexIndicesAttr(surface.triangles.ravel().tolist())
            mesh.CreateFaceVertexCountsAttr([3] * len(surface.triangles))
            mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
            mesh.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))
        return mesh

    def _collide(self, shape: Any, solid: Solid) -> None:
        """UsdPhysics has no triggers, so one is switched off and marked."""
        prim = shape.GetPrim()
        shape.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(prim).CreateCollisionEnabledAttr(not solid.is_trigger)
        prim.CreateAttribute(TRIGGER, Sdf.ValueTypeNames.Bool).Set(solid.is_trigger)
        if prim.IsA(UsdGeom.Mesh):
            approximation = "convexHull" if solid.kind == "hull" else "none"
            UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(approximation)
        binding = UsdShade.MaterialBindingAPI.Apply(prim)
        binding.Bind(self._material(solid.material), materialPurpose="physics")

    def _material(self, values: PhysicalMaterial) -> Any:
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


@_failing_as_a_file()
def write_usd(
    path: Path, placements: list[Placement], source: Path, names: dict[Surface, str]
) -> None:
    """Write a stage. The file `source` holds its render meshes, as objects of these names."""
    stage = Usd.Stage.CreateInMemory()
    layer, root = stage.GetRootLayer(), Sdf.Path(f"/{placements[0].node.name}")
    if names:
        exported = Sdf.Layer.OpenAsAnonymous(str(source))
        Sdf.CopySpec(exported, BLENDERS_ROOT, layer, root)
        layer.GetPrimAtPath(root).ClearInfo("customData")
    holders = {surface: root.AppendChild(name) for surface, name in names.items()}
    meshes = {key: layer.GetPrimAtPath(each).nameChildren[0].path for key, each in holders.items()}
    builder = _Builder(stage, root, meshes)
    for placement in placements:
        builder.add(placement)
    for holder in holders.values():
        stage.RemovePrim(holder)
    stage.SetDefaultPrim(stage.GetPrimAtPath(root))
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    _gather_textures(layer, source.parent, path.parent)
    layer.Export(str(path))
