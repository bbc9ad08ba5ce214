"""What Hitscan stores in a .blend: `.hitscan` on objects, pose bones, materials and scenes."""

import functools
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .. import stock
from .channels import properties as channel_properties
from .channels.properties import (
    CUSTOM,
    StoredChannel,
    StoredProfile,
    channel_names,
    name_choice,
    profile_names,
)
from .character import properties as character_properties
from .character.properties import StoredRoute
from .checks import properties as check_properties
from .checks.properties import MARKERS, AcceptedFinding, CheckSettings
from .colliders import display_properties, size_properties
from .colliders import properties as fit_properties
from .colliders.properties import FINGERPRINT_POINTS, FitRecord, FitSettings
from .common.changes import invalidate_lists, mark_owner_dirty, on_shape_changed
from .common.declarations import (
    OVERRIDABLE,
    allow_overrides,
    bool_setting,
    call_on_update,
    enum_setting,
    hidden_setting,
    setting,
)
from .common.roles import is_collider
from .common.versions import is_editable
from .export import properties as export_properties
from .export.properties import ExportSettings
from .lighting import properties as lighting_properties
from .lighting.lightmaps import properties as lightmap_properties
from .lighting.lightmaps.properties import LightmapSettings
from .lighting.properties import LightingSettings, ProbeSettings
from .physics import joint_force_property, ragdoll_properties
from .physics import properties as body_properties
from .physics.joint_properties import JointSettings
from .physics.properties import BodySettings, PhysicsSettings, StoredBake, StoredTransform
from .physics.ragdoll_properties import BoneSettings, RagdollSettings
from .traces import properties as trace_properties
from .traces.properties import ObjectLink, TraceSettings
from .voxels import properties as voxel_properties
from .voxels.properties import StoredVoxels, VoxelDisplaySettings

if TYPE_CHECKING:
    from ..core import World

SHAPES = (
    ("BOX", "Box", "A box", "MESH_CUBE", 1),
    ("SPHERE", "Sphere", "A sphere", "MESH_UVSPHERE", 2),
    ("CAPSULE", "Capsule", "A capsule", "MESH_CAPSULE", 3),
    ("CYLINDER", "Cylinder", "A cylinder of 16 sides", "MESH_CYLINDER", 6),
    ("HULL", "Convex Hull", "The hull of its vertices", "MESH_ICOSPHERE", 4),
    ("MESH", "Mesh", "Its triangles", "MESH_MONKEY", 5),
    ("VOXELS", "Voxels", "The grid of cells that it stores", "MOD_REMESH", 7),
)
"""The enum items for the kinds of shape that a collider can have."""

# Blender 4 never releases a property's callbacks, so they keep their module's globals, and bpy,
# alive. The bpy package then crashes or hangs on exit. A module that refers to itself survives
# until Python clears its globals at shutdown, which frees bpy. So each module with callbacks does.
_KEEP_ALIVE = sys.modules[__name__]


def _format_version() -> Any:
    return hidden_setting(
        IntProperty, "Format Version", "The version of Hitscan's format that wrote these settings"
    )


_material_float = functools.partial(setting, FloatProperty, update=mark_owner_dirty)


class MaterialSettings(bpy.types.PropertyGroup):
    """A material's physical properties, stored as `Material.hitscan`. The defaults are Unreal's."""

    format_version: _format_version()
    friction: _material_float(
        "Friction", "How much it resists sliding", default=0.7, min=0, soft_max=1, max=1e3
    )
    restitution: _material_float("Restitution", "How much it bounces", default=0.3, min=0, max=1)
    density: _material_float(
        "Density", "In kilograms a cubic metre; water's is 1,000", default=1000, min=0.001, max=1e9
    )
    surface_type: StringProperty(
        name="Surface Type",
        description="A label for the game to choose footsteps and impacts by",
        default="Default",
        update=mark_owner_dirty,
    )
    exclude_from_fit: bool_setting(
        "Leave Out",
        "Fit no colliders to the faces of this material, such as a tree's leaves",
        update=mark_owner_dirty,
    )


class ObjectSettings(bpy.types.PropertyGroup):
    """All of an object's Hitscan settings, stored as `Object.hitscan`.

    A collider has a `shape`, and a prop with simple collision lists its `colliders`.
    """

    format_version: _format_version()
    shape: enum_setting(
        "Shape",
        "The collision shape that this object stands for",
        (("NONE", "None", "Not a collider", "BLANK1", 0), *SHAPES),
        update=on_shape_changed,
    )
    attached: hidden_setting(
        BoolProperty, "Attached", "Whether this collider belonged to a prop when it was last seen"
    )
    pinned: bool_setting(
        "Pinned", "Keep this collider when its prop is fitted again", update=mark_owner_dirty
    )
    as_fitted: hidden_setting(
        FloatVectorProperty,
        "As Fitted",
        "What this collider was like when it was fitted; unset if it was made by hand",
        size=6 * FINGERPRINT_POINTS,
    )
    fit_error: hidden_setting(
        FloatVectorProperty,
        "Fit Error",
        "At its last fit, how far this prop stuck out and its colliders stood off: "
        "for 95% of each, and then at worst",
        size=4,
    )
    fitted_with: PointerProperty(
        type=FitRecord, name="Fitted With", description="The settings of this prop's last fit"
    )
    exclude_group: setting(
        StringProperty,
        "Leave Out",
        "Fit no colliders to the faces of this vertex group, such as a tree's leaves",
        update=mark_owner_dirty,
    )
    has_own_colliders: bool_setting(
        "Own Colliders",
        "Do not share this prop's colliders with its linked duplicates",
        update=mark_owner_dirty,
    )
    shared_as: hidden_setting(
        StringProperty,
        "Shared As",
        "Hashes of this prop's geometry and colliders, when it last agreed with its duplicates",
    )
    replaces_library_colliders: hidden_setting(
        BoolProperty,
        "Replaces Library Colliders",
        "Whether this library override goes without the colliders that its library gives it",
    )
    colliders: CollectionProperty(
        type=ObjectLink, name="Colliders", description="The colliders of this prop"
    )
    listed_as: hidden_setting(
        StringProperty,
        "Listed As",
        "This prop's name when its colliders were last listed; a copy has another",
    )
    profile: name_choice(
        "Profile",
        "What this object is, and how it responds to each channel",
        stock.DEFAULT_PROFILE,
        lambda scene: [*profile_names(scene), CUSTOM],
    )
    custom: PointerProperty(
        type=StoredProfile, name="Custom", description="The object's own profile"
    )
    complexity: enum_setting(
        "Complexity",
        "Which of its colliders and its mesh answer which traces",
        (
            (
                "SIMPLE_AND_COMPLEX",
                "Simple and Complex",
                "Colliders for simple traces, the mesh for complex",
                0,
            ),
            ("SIMPLE_AS_COMPLEX", "Simple as Complex", "The colliders for all traces", 1),
            ("COMPLEX_AS_SIMPLE", "Complex as Simple", "The mesh for all traces", 2),
        ),
        update=mark_owner_dirty,
    )
    material: PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="The physical material of its colliders, in place of that in its first slot",
        update=mark_owner_dirty,
    )
    double_sided: bool_setting(
        "Double Sided",
        "Be hit from behind, even by traces that cull back faces",
        update=mark_owner_dirty,
    )
    weld: bool_setting(
        "Weld to Parent",
        "Be part of the parent's body, which hits then report",
        update=mark_owner_dirty,
    )
    trace: PointerProperty(
        type=TraceSettings, name="Trace", description="The trace that starts here"
    )
    voxels: PointerProperty(type=StoredVoxels, name="Voxels", description="A voxel collider's grid")
    probes: PointerProperty(type=ProbeSettings, name="Probes", description="The light probes here")
    lightmap_scale: lightmap_properties.scale_setting()
    bounce_only: lightmap_properties.bounce_only_setting()
    marker: enum_setting(
        "Marker",
        "What this object is to the walk test",
        (("NONE", "None", "Not a marker", "BLANK1", 0), *MARKERS),
        update=invalidate_lists,
    )
    route: PointerProperty(type=StoredRoute, name="Route", description="The run that starts here")
    accepted: CollectionProperty(
        type=AcceptedFinding, name="Accepted", description="Its findings that are not faults"
    )
    body: PointerProperty(type=BodySettings, name="Body", description="How it is simulated")
    joint: PointerProperty(
        type=JointSettings, name="Joint", description="What its rigid body constraint cannot hold"
    )
    ragdoll: PointerProperty(type=RagdollSettings, name="Ragdoll", description="An armature's")
    start: PointerProperty(
        type=StoredTransform,
        name="Start",
        description="Where Reset puts it; unset unless it has been stepped",
    )
    bake: PointerProperty(
        type=StoredBake, name="Bake", description="What Clear Bake restores; unset unless baked"
    )


def _update_collider_visibility(settings: Any, _context: bpy.types.Context) -> None:
    """Show or hide every editable collider in the file, to match `show_colliders`."""
    for candidate in bpy.data.objects:
        if is_collider(candidate) and is_editable(candidate):
            candidate.hide_viewport = not settings.show_colliders


class SceneSettings(bpy.types.PropertyGroup):
    """A scene's settings, stored as `Scene.hitscan`.

    Scripts also reach the core through it, however Hitscan was installed.
    """

    format_version: _format_version()
    match_unreal: bool_setting(
        "Match Unreal",
        "As in Unreal, cull back faces, and let simple traces miss objects with no colliders",
    )
    channels: CollectionProperty(type=StoredChannel, name="Channels", description="The user's own")
    profiles: CollectionProperty(type=StoredProfile, name="Profiles", description="The user's own")
    active_channel: IntProperty(name="Active Channel", description="The row that is being edited")
    active_profile: IntProperty(name="Active Profile", description="The row that is being edited")
    show_colliders: bool_setting(
        "Show Colliders",
        "Show every collider. Hidden colliders still collide",
        default=True,
        update=_update_collider_visibility,
    )
    show_solid: display_properties.solid_setting()
    wireframes_only: display_properties.wireframes_only_setting()
    show_traces: bool_setting("Show Traces", "Fire the trace objects, and draw them", default=True)
    show_responses: bool_setting("Show Responses", "Color the scene by its response to one channel")
    response_channel: name_choice(
        "Channel", "The channel to color by", stock.DEFAULT_CHANNEL, channel_names
    )
    show_tree: bool_setting("Show Tree", "Draw the boxes of the BVH in the viewport")
    tree_depth: setting(
        IntProperty,
        "Depth",
        "The level of the BVH to draw; 0 is the box around everything",
        default=2,
        min=0,
        soft_max=10,
    )
    fit: PointerProperty(type=FitSettings, name="Fit", description="How colliders are fitted")
    export: PointerProperty(type=ExportSettings, name="Export", description="The export settings")
    physics: PointerProperty(
        type=PhysicsSettings, name="Physics", description="How bodies are simulated"
    )
    lighting: PointerProperty(
        type=LightingSettings, name="Lighting", description="How light is baked"
    )
    lightmap: PointerProperty(
        type=LightmapSettings, name="Lightmap", description="How the lightmap is baked"
    )
    checks: PointerProperty(
        type=CheckSettings, name="Checks", description="How the level is checked"
    )
    voxels: PointerProperty(
        type=VoxelDisplaySettings, name="Voxels", description="How voxels are drawn"
    )

    def world(self) -> "World":
        """Return the scene as an up-to-date `World`, in metres. Call it again after any edit.

        Raises `InputError` if an object cannot be read.
        """
        from .sync.mirror import mirror_of

        return mirror_of(self.id_data).checked_world()

    @property
    def core(self) -> ModuleType:
        """The module `hitscan.core`, which cannot be imported by that name from an extension."""
        from .. import core

        return core


_SETTINGS_BY_ID_TYPE: dict[Any, Any] = {
    bpy.types.Material: MaterialSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.PoseBone: BoneSettings,
    bpy.types.Scene: SceneSettings,
}
_CLASSES = (
    *body_properties.CLASSES,
    JointSettings,
    *channel_properties.CLASSES,
    *character_properties.CLASSES,
    *check_properties.CLASSES,
    *export_properties.CLASSES,
    *fit_properties.CLASSES,
    *lighting_properties.CLASSES,
    *lightmap_properties.CLASSES,
    *ragdoll_properties.CLASSES,
    *trace_properties.CLASSES,
    *voxel_properties.CLASSES,
    *_SETTINGS_BY_ID_TYPE.values(),
)


def register() -> None:
    """Register the property groups, and add `.hitscan` to objects, bones, materials and scenes."""
    allow_overrides(ObjectSettings)
    allow_overrides(BoneSettings)
    call_on_update(FitRecord, mark_owner_dirty)
    size_properties.register()
    ragdoll_properties.register()
    joint_force_property.register()
    display_properties.register()
    for each in _CLASSES:
        bpy.utils.register_class(each)
    for id_type, settings in _SETTINGS_BY_ID_TYPE.items():
        override = OVERRIDABLE if settings in {ObjectSettings, BoneSettings} else set()
        id_type.hitscan = PointerProperty(type=settings, name="Hitscan", override=override)


def unregister() -> None:
    """Remove `.hitscan` and unregister the property groups. Values stored in files are kept."""
    display_properties.unregister()
    joint_force_property.unregister()
    ragdoll_properties.unregister()
    size_properties.unregister()
    for id_type in _SETTINGS_BY_ID_TYPE:
        del id_type.hitscan
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
