"""Helpers that build scenes in Blender, trace them, and compare with `Scene.ray_cast`."""

import bpy
import numpy as np

from . import shapes


def add(primitive, name, **options):
    """Call the operator `primitive` with `options`, name the object that it adds, and
    return that.
    """
    primitive(**options)
    bpy.context.object.name = name
    return bpy.context.object


def cube(name="Cube", location=(0, 0, 0), **attributes):
    """Add and return a cube of half-size 1, with the given object attributes set."""
    obj = add(bpy.ops.mesh.primitive_cube_add, name, location=location)
    for attribute, value in attributes.items():
        setattr(obj, attribute, value)
    return obj


def link(name, data=None, **attributes):
    """Create an object with `data`, link it to the scene, set its attributes and return it."""
    obj = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(obj)
    for attribute, value in attributes.items():
        setattr(obj, attribute, value)
    return obj


def mesh_object(name, vertices, faces):
    """Add and return an object with a new mesh of the given vertices and faces."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(vertices).tolist(), [], np.asarray(faces).tolist())
    return link(name, mesh)


def kit(*objects):
    """Move `objects` into a new collection that is not linked to the scene, and return it."""
    collection = bpy.data.collections.new("Kit")
    for each in objects:
        for previous in each.users_collection:
            previous.objects.unlink(each)
        collection.objects.link(each)
    return collection


def instance(collection, name="Instance", **attributes):
    """Add and return an empty that instances `collection`."""
    return link(name, instance_type="COLLECTION", instance_collection=collection, **attributes)


def scatter(points, source=None, name="Scatter"):
    """Add and return an object whose Geometry Nodes instance `source` on each of `points`.

    If `source` is None, the instances are cubes of size 1.
    """
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes, join = tree.nodes, tree.links.new
    instancer = nodes.new("GeometryNodeInstanceOnPoints")
    if source is None:
        shape = nodes.new("GeometryNodeMeshCube").outputs["Mesh"]
    else:
        info = nodes.new("GeometryNodeObjectInfo")
        info.inputs["Object"].default_value, info.inputs["As Instance"].default_value = source, True
        shape = info.outputs["Geometry"]
    join(nodes.new("NodeGroupInput").outputs[0], instancer.inputs["Points"])
    join(shape, instancer.inputs["Instance"])
    join(instancer.outputs[0], nodes.new("NodeGroupOutput").inputs[0])
    obj = mesh_object(name, points, [])
    obj.modifiers.new(name, "NODES").node_group = tree
    return obj


def select(*objects):
    """Select only `objects`, and make the first of them active."""
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def convert(prop, shape):
    """Run Convert to Colliders on `prop` with `shape`, and return the first collider's object."""
    select(prop)
    assert bpy.ops.hitscan.convert_to_colliders(shape=shape) == {"FINISHED"}
    return prop.hitscan.colliders[0].object


def world():
    """Return the open scene's up-to-date World."""
    return bpy.context.scene.hitscan.world()


def trace_down(x=0, y=0, **options):
    """Trace straight down through (x, y), from z = 100 to -100, and return the result."""
    return world().trace((x, y, 100), (x, y, -100), **options)


def height_at(x=0, y=0, **options):
    """Return the height at which a trace straight down through (x, y) hits, or None on a miss."""
    hit = trace_down(x, y, **options)
    return round(hit.impact_point[2], 4) if hit else None


def compare_with_blender(count=400):
    """Assert that random traces hit what `Scene.ray_cast` hits. Return the hit objects' names."""
    rng, traced = np.random.default_rng(3), world()
    scene, depsgraph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    centres = np.array([entry.matrix_world.translation[:] for entry in depsgraph.object_instances])
    directions, hit_objects = shapes.directions(count, rng), []
    for start, direction in zip(
        rng.choice(centres, count) + rng.normal(0, 0.5, directions.shape) - 9 * directions,
        directions,
        strict=True,
    ):
        found, point, normal, face, source, matrix = scene.ray_cast(
            depsgraph, start, direction, distance=50
        )
        hit = traced.trace(start, start + 50 * direction, complex=True)
        assert bool(hit) == found
        if found:
            assert np.allclose(hit.impact_point, point, atol=2e-3)
            if np.ptp(matrix.to_scale()) < 1e-5:  # Blender's normal is wrong under uneven scale
                assert abs(hit.impact_normal @ normal[:]) > 0.95  # a bent quad has only one normal
            assert (hit.component, hit.face_index) == (source.name, face)
            hit_objects.append(hit.object)
    assert len(hit_objects) > count / 10
    return set(hit_objects)


def save(path, **options):
    """Save a copy of the open file at `path`, and return `path`."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, **options)
    return path
