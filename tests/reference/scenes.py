"""Building scenes in the real Blender, and holding Hitscan to `Scene.ray_cast`."""

import bpy
import numpy as np

from . import shapes


def add(primitive, name, **options):
    primitive(**options)
    bpy.context.object.name = name
    return bpy.context.object


def cube(name="Cube", location=(0, 0, 0), **attributes):
    made = add(bpy.ops.mesh.primitive_cube_add, name, location=location)
    for attribute, value in attributes.items():
        setattr(made, attribute, value)
    return made


def link(name, data=None, **attributes):
    made = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(made)
    for attribute, value in attributes.items():
        setattr(made, attribute, value)
    return made


def mesh_object(name, vertices, faces):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(vertices).tolist(), [], np.asarray(faces).tolist())
    return link(name, mesh)


def kit(*objects):
    """A collection of these objects that is not in the scene."""
    collection = bpy.data.collections.new("Kit")
    for each in objects:
        for former in each.users_collection:
            former.objects.unlink(each)
        collection.objects.link(each)
    return collection


def instance(collection, name="Instance", **attributes):
    return link(name, instance_type="COLLECTION", instance_collection=collection, **attributes)


def scatter(points, source=None, name="Scatter"):
    """An object whose Geometry Nodes put another object, or a cube of size 1, on each point."""
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes, join = tree.nodes, tree.links.new
    place = nodes.new("GeometryNodeInstanceOnPoints")
    if source is None:
        shape = nodes.new("GeometryNodeMeshCube").outputs["Mesh"]
    else:
        info = nodes.new("GeometryNodeObjectInfo")
        info.inputs["Object"].default_value, info.inputs["As Instance"].default_value = source, True
        shape = info.outputs["Geometry"]
    join(nodes.new("NodeGroupInput").outputs[0], place.inputs["Points"])
    join(shape, place.inputs["Instance"])
    join(place.outputs[0], nodes.new("NodeGroupOutput").inputs[0])
    made = mesh_object(name, points, [])
    made.modifiers.new(name, "NODES").node_group = tree
    return made


def select(*objects):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def convert(prop, shape):
    select(prop)
    assert bpy.ops.hitscan.convert_to_colliders(shape=shape) == {"FINISHED"}
    return prop.hitscan.colliders[0].object


def world():
    return bpy.context.scene.hitscan.world()


def drop(x=0, y=0, **options):
    """The hit of a trace straight down."""
    return world().trace((x, y, 100), (x, y, -100), **options)


def top(x=0, y=0, **options):
    """The height that a trace straight down meets, or None."""
    hit = drop(x, y, **options)
    return round(hit.impact_point[2], 4) if hit else None


def compare_with_blender(count=400):
    """Assert that random rays meet what Blender's meet, and return the names of what they met."""
    rng, traced = np.random.default_rng(3), world()
    scene, depsgraph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    centres = np.array([entry.matrix_world.translation[:] for entry in depsgraph.object_instances])
    aims, met = shapes.directions(count, rng), []
    for start, aim in zip(
        rng.choice(centres, count) + rng.normal(0, 0.5, aims.shape) - 9 * aims, aims, strict=True
    ):
        found, point, normal, face, source, matrix = scene.ray_cast(
            depsgraph, start, aim, distance=50
        )
        hit = traced.trace(start, start + 50 * aim, complex=True)
        assert bool(hit) == found
        if found:
            assert np.allclose(hit.impact_point, point, atol=2e-3)
            if np.ptp(matrix.to_scale()) < 1e-5:  # Blender's normal is wrong under uneven scale
                assert abs(hit.impact_normal @ normal[:]) > 0.95  # and is one for a whole bent quad
            assert (hit.component, hit.face_index) == (source.name, face)
            met.append(hit.object)
    assert len(met) > count / 10
    return set(met)


def save(path, **options):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, **options)
    return path
