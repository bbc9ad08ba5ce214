"""Writing a USD stage with UsdPhysics, built around the meshes and materials that Blender
exported.
"""

import contextlib
import glob
import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdShade, UsdUtils, Vt

from ...core import PhysicalMaterial
from ...core.geometry.transforms import quaternion_from_matrix
from ...tasks import Progress, reporting
from ..windows_paths import utf8_paths
from .colliders import ExportCollider
from .joints import ExportJoint
from .layout import ExportMotion, ExportNode, FileBodies
from .local_nodes import LocalNode
from .meshes import ExportMesh
from .usd_joints import UsdBody, define_joint, filter_pairs, filter_static_side

BLENDER_ROOT_PATH, TRIGGER_ATTRIBUTE = "/root", "hitscan:trigger"

_TEXTURES, _HASH_LENGTH = "textures", 8


@contextlib.contextmanager
def usd_errors_as_os_errors() -> Iterator[None]:
    """Turn USD's own exception, raised for a file that cannot be written or is truncated, into
    `OSError`.
    """
    try:
        yield
    except Tf.ErrorException as error:
        raise OSError(error.args[0].commentary) from None


@utf8_paths()
@usd_errors_as_os_errors()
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


def new_layer(root: Any) -> Any:
    """Return a layer in metres and kilograms with Z up, whose default prim is at `root`."""
    layer = Sdf.Layer.CreateAnonymous()
    stage = Usd.Stage.Open(layer)
    stage.SetDefaultPrim(stage.DefinePrim(root))
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    return layer


def _set_geometry(prim: Any, mesh: ExportMesh) -> None:
    """Give a Mesh prim the vertices and triangles of a mesh."""
    points = Vt.Vec3fArray.FromNumpy(mesh.vertices.astype("f4"))
    prim.CreatePointsAttr(points)
    prim.CreateFaceVertexIndicesAttr(mesh.triangles.ravel().tolist())
    prim.CreateFaceVertexCountsAttr([3] * len(mesh.triangles))
    prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    prim.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))


def _add_rigid_body(prim: Any, motion: ExportMotion) -> None:
    """Apply RigidBodyAPI to a prim, and MassAPI too if the motion has a centre of mass."""
    UsdPhysics.RigidBodyAPI.Apply(prim).CreateKinematicEnabledAttr(motion.kind == "kinematic")
    if motion.centre is not None:
        mass_api = UsdPhysics.MassAPI.Apply(prim)
        mass_api.CreateMassAttr(motion.mass)
        mass_api.CreateCenterOfMassAttr(Gf.Vec3f(*motion.centre.tolist()))


class _UsdLayerBuilder:
    """A builder that adds one prim to a USD layer for each node.

    USD's schemas edit a stage, and a stage goes through all of a prim's siblings at each change to
    it, which would take quadratic time. Each prim is therefore drafted alone on a scratch stage,
    and then copied to the layer, which no stage holds.

    `exported` gives Blender's prim spec for each render mesh.
    """

    def __init__(self, layer: Any, root: Any, exported: dict[ExportMesh, Any]) -> None:
        self._layer, self._root, self._exported = layer, root, exported
        self._stage, self._draft = Usd.Stage.CreateInMemory(), Sdf.Path(f"{root}_draft")
        self._paths: dict[ExportNode, Any] = {}
        self._first_uses: dict[ExportMesh, Any] = {}
        self._materials: dict[PhysicalMaterial, Any] = {}

    def add(self, local: LocalNode) -> None:
        """Add a node's prim, with its transform and its physics.

        Its parent must have been added. A mesh that has been used before becomes a reference to
        its first prim.
        """
        node, collider = local.node, local.node.collider
        path = self._paths[node.parent].AppendChild(node.name) if node.parent else self._root
        self._paths[node] = path
        mesh = None if collider and collider.kind not in {"hull", "mesh"} else local.mesh
        first = self._first_uses.setdefault(mesh, path) if mesh else path
        if collider:
            self._add_physics_material(collider.material)
        start = self._exported.get(mesh) if mesh and first == path else None
        with self._drafting(path, start):
            self._define_node(local, is_first_use=first == path)
        if first != path:
            self._layer.GetPrimAtPath(path).referenceList.Prepend(Sdf.Reference(primPath=first))

    def add_joints(self, nodes: list[ExportNode]) -> None:
        """Add the joints among a file's nodes, and the pairs of a ragdoll that must not collide.

        The root stands for the world, so that a joint goes wherever the file is placed.
        """
        bodies = FileBodies(nodes)
        for node in nodes:
            if node.joint:
                self._add_joint(node.name, node.joint, bodies, nodes[0])
            elif node.limb and node.limb.ignores:
                others = [self._paths[each] for each in bodies.ignored_by(node.limb)]
                filter_pairs(self._layer, self._paths[node], others)

    def _add_joint(
        self, name: str, joint: ExportJoint, bodies: FileBodies, root: ExportNode
    ) -> None:
        a, b = (
            UsdBody(self._paths[node or root], (node or root).matrix, bodies.static_colliders[node])
            for node in (bodies.nodes.get(each.body) for each in (joint.a, joint.b))
        )
        with self._drafting(self._root.AppendChild(name)):
            define_joint(self._stage, self._draft, joint, a, b)
        filter_static_side(self._layer, joint, a, b)

    def add_lod_variants(self) -> None:
        """Give the parent of each LOD set the variant set `LOD`, whose variants show one level."""
        sets = defaultdict(list)
        for node in self._paths:
            if node.lod and node.parent:
                sets[node.parent].append((node.name, node.lod))
        for parent, meshes in sets.items():
            prim = self._layer.GetPrimAtPath(self._paths[parent])
            variants = Sdf.VariantSetSpec(prim, "LOD")
            for level in sorted({lod.level for _, lod in meshes}):
                variant = Sdf.VariantSpec(variants, f"LOD{level}").primSpec
                for name in (name for name, lod in meshes if not lod.is_shown_at(level)):
                    hidden = Sdf.PrimSpec(variant, name, Sdf.SpecifierOver)
                    visibility = Sdf.AttributeSpec(hidden, "visibility", Sdf.ValueTypeNames.Token)
                    visibility.default = UsdGeom.Tokens.invisible
            prim.variantSetNameList.Prepend("LOD")
            prim.variantSelections["LOD"] = "LOD0"

    @contextlib.contextmanager
    def _drafting(self, path: Any, start: Any = None) -> Iterator[None]:
        """Let the block edit the draft prim, and then move that to `path` in the layer.

        The draft begins as a copy of the prim spec `start`, or else of any that is at `path`.
        """
        scratch = self._stage.GetRootLayer()
        if start := start or self._layer.GetPrimAtPath(path):
            Sdf.CopySpec(start.layer, start.path, scratch, self._draft)
        yield
        Sdf.CopySpec(scratch, self._draft, self._layer, path)
        self._stage.RemovePrim(self._draft)

    def _define_node(self, local: LocalNode, *, is_first_use: bool) -> None:
        """Define the draft prim for a node. Only the first use of a mesh holds its geometry."""
        node, collider, scale = local.node, local.node.collider, [local.scale] * 3
        if collider and collider.kind not in {"hull", "mesh"}:
            prim = self._define_primitive(collider)
            scale = (2 * collider.half_extents).tolist() if collider.kind == "box" else [1.0] * 3
        elif local.mesh:
            prim = UsdGeom.Mesh.Define(self._stage, self._draft)
            if is_first_use and local.mesh not in self._exported:
                _set_geometry(prim, local.mesh)
        else:
            prim = UsdGeom.Xform.Define(self._stage, self._draft)
        prim.ClearXformOpOrder()
        prim.AddTranslateOp().Set(Gf.Vec3d(*local.position.tolist()))
        rotation = Gf.Quatd(*quaternion_from_matrix(local.rotation).tolist())
        prim.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(rotation)
        prim.AddScaleOp().Set(Gf.Vec3f(*scale))
        if collider:
            self._add_collision(prim, collider)
        if node.motion and node.motion.kind != "static":
            _add_rigid_body(prim.GetPrim(), node.motion)

    def _define_primitive(self, collider: ExportCollider) -> Any:
        """Define the draft prim as a collider's Cube, Sphere, Capsule or Cylinder, and return it.

        A Cube has size 1, and is scaled by the caller.
        """
        radius, _, half_height = half = collider.half_extents.tolist()
        schema = getattr(UsdGeom, "Cube" if collider.kind == "box" else collider.kind.capitalize())
        prim = schema.Define(self._stage, self._draft)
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
        binding.Bind(self._materials[collider.material], materialPurpose="physics")

    def _add_physics_material(self, values: PhysicalMaterial) -> None:
        """Add the prim for a physical material, unless it has been added.

        It also stays on the scratch stage, so that drafts can be bound to it.
        """
        if values in self._materials:
            return
        scope = self._root.AppendChild("_physics_materials")
        name = Tf.MakeValidIdentifier(values.name)
        if not self._materials:
            with self._drafting(scope):
                UsdGeom.Scope.Define(self._stage, self._draft)
        while self._layer.GetPrimAtPath(path := scope.AppendChild(name)):
            name += "_"
        self._materials[values] = material = UsdShade.Material.Define(self._stage, path)
        physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
        physics.CreateStaticFrictionAttr(values.friction)
        physics.CreateDynamicFrictionAttr(values.friction)
        physics.CreateRestitutionAttr(values.restitution)
        physics.CreateDensityAttr(values.density)
        Sdf.CopySpec(self._stage.GetRootLayer(), path, self._layer, path)


@utf8_paths()
@usd_errors_as_os_errors()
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
    root = Sdf.Path(f"/{local_nodes[0].node.name}")
    layer, exported = new_layer(root), Sdf.Layer.CreateAnonymous()
    if names:
        # The copy's material bindings follow it to the new root.
        Sdf.CopySpec(Sdf.Layer.OpenAsAnonymous(str(source)), BLENDER_ROOT_PATH, exported, root)
        holders = set(names.values())
        for child in exported.GetPrimAtPath(root).nameChildren:
            if child.name not in holders:  # the materials
                Sdf.CopySpec(exported, child.path, layer, child.path)
    _copy_textures(layer, source.parent, path.parent)  # while only the materials need searching
    meshes = {
        mesh: exported.GetPrimAtPath(root.AppendChild(name)).nameChildren[0]
        for mesh, name in names.items()
    }
    builder = _UsdLayerBuilder(layer, root, meshes)
    for local in reporting(local_nodes, progress):
        if not local.node.joint:
            builder.add(local)
    builder.add_joints([each.node for each in local_nodes])
    builder.add_lod_variants()
    layer.Export(str(path))
