"""The mathematics of Hitscan, as a plain Python library. It never imports Blender's modules."""

from ..errors import InputError, OpenMeshWarning, SetupError, SkippedGeometryWarning
from .auto_fit import fit_auto
from .bvh.mesh import Mesh
from .character import Character, Obstacle, Player, Replay, Route
from .checks import Audit, Finding, Walk, audit_collision, walk_level
from .checks.audit.exclusion import FaceExclusion
from .checks.fit_error import FitError, measure_fit
from .colliders.body import Body
from .colliders.channels import Channel, CollisionSettings, Profile
from .colliders.tree_statistics import TreeStatistics
from .dynamics.config import PhysicsConfig
from .dynamics.events import Event
from .dynamics.forces.fields import Falloff, ForceField
from .dynamics.joints.axes import JointAxis, Motor
from .dynamics.joints.joint import Joint, JointBreak
from .dynamics.joints.kinds import (
    BallJoint,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    SixAxisJoint,
    SliderJoint,
)
from .dynamics.joints.measures import JointStates
from .dynamics.stepping import BodyStates, ContactPoints, State
from .fitting.boxes import fit_box
from .fitting.editing.merging import merge_shapes
from .fitting.editing.splitting import split_shape
from .fitting.hulls import fit_dop, fit_hull
from .fitting.round_shapes import fit_capsule, fit_cylinder, fit_sphere
from .fitting.thorough.fit import fit_thorough
from .geometry.convex import Box, Capsule, Cylinder, Hull, Sphere
from .geometry.mass import MassProperties, inertia_tensor, mass_properties
from .geometry.ray import Ray
from .geometry.shape import PlacedShape, Shape
from .geometry.surface import PhysicalMaterial, Skin
from .geometry.swept_sphere import swept_sphere_vs_aabb
from .runtime.counters import Counters
from .runtime.threads import set_thread_count, thread_count
from .traces.batches import HitBatch, MultiHitBatch
from .traces.hits import Hit, HitList, RayHit
from .traces.ray_vs_shape import (
    ray_vs_aabb,
    ray_vs_box,
    ray_vs_capsule,
    ray_vs_hull,
    ray_vs_mesh,
    ray_vs_plane,
    ray_vs_sphere,
    ray_vs_triangle,
)
from .voxels.contacts import VoxelContact
from .voxels.grid import VoxelGrid
from .voxels.grid_queries import VoxelFaces, VoxelSnapshot
from .voxels.results import VoxelBatch, VoxelCast
from .world import World

__all__ = [
    "Audit",
    "BallJoint",
    "Body",
    "BodyStates",
    "Box",
    "Capsule",
    "Channel",
    "Character",
    "CollisionSettings",
    "ContactPoints",
    "Counters",
    "Cylinder",
    "DistanceJoint",
    "Event",
    "FaceExclusion",
    "Falloff",
    "Finding",
    "FitError",
    "FixedJoint",
    "ForceField",
    "HingeJoint",
    "Hit",
    "HitBatch",
    "HitList",
    "Hull",
    "InputError",
    "Joint",
    "JointAxis",
    "JointBreak",
    "JointStates",
    "MassProperties",
    "Mesh",
    "Motor",
    "MultiHitBatch",
    "Obstacle",
    "OpenMeshWarning",
    "PhysicalMaterial",
    "PhysicsConfig",
    "PlacedShape",
    "Player",
    "Profile",
    "Ray",
    "RayHit",
    "Replay",
    "Route",
    "SetupError",
    "Shape",
    "SixAxisJoint",
    "Skin",
    "SkippedGeometryWarning",
    "SliderJoint",
    "Sphere",
    "State",
    "TreeStatistics",
    "VoxelBatch",
    "VoxelCast",
    "VoxelContact",
    "VoxelFaces",
    "VoxelGrid",
    "VoxelSnapshot",
    "Walk",
    "World",
    "audit_collision",
    "fit_auto",
    "fit_box",
    "fit_capsule",
    "fit_cylinder",
    "fit_dop",
    "fit_hull",
    "fit_sphere",
    "fit_thorough",
    "inertia_tensor",
    "mass_properties",
    "measure_fit",
    "merge_shapes",
    "ray_vs_aabb",
    "ray_vs_box",
    "ray_vs_capsule",
    "ray_vs_hull",
    "ray_vs_mesh",
    "ray_vs_plane",
    "ray_vs_sphere",
    "ray_vs_triangle",
    "set_thread_count",
    "split_shape",
    "swept_sphere_vs_aabb",
    "thread_count",
    "walk_level",
]
