"""Chain and Glue for groups that the command line names."""

from collections.abc import Callable

import bpy
from bpy.types import Object

from ....errors import InputError, did_you_mean
from ....formats.messages import error_context
from ....scene.physics.joint_objects import with_props_for_joints
from ....scene.physics.settings import GLUE_STRENGTH
from ....steps import Status, complete
from .chaining import ChainOptions, chain
from .gluing import glue


def _members_of(name: str) -> list[Object]:
    """Return the visible objects of the scene's collection with a name, or else its object's."""
    scene = bpy.context.scene
    collections = {each.name: each for each in scene.collection.children_recursive}
    if name in collections:
        return [each for each in collections[name].all_objects if each.visible_get()]
    parent: Object | None = scene.objects.get(name)
    if parent is None:
        hint = did_you_mean(name, [*collections, *scene.objects.keys()])
        raise InputError(f"the scene has no collection or object of that name{hint}")
    return [each for each in parent.children if each.visible_get()]


def join_groups(
    chained: list[str],
    glued: list[str],
    strength: float | None,
    report: Callable[[Status], object],
) -> tuple[list[Object], list[str]]:
    """Chain and glue the props of some collections or parents, with the operators' defaults.

    Return the dynamic props that were joined, and any warnings.
    """
    scene, results = bpy.context.scene, []
    for name in chained:
        with error_context(f"'{name}' cannot be chained"):
            results.append(chain(scene, _members_of(name), None, ChainOptions()))
    for name in glued:
        with error_context(f"'{name}' cannot be glued"):
            steps = glue(scene, _members_of(name), GLUE_STRENGTH if strength is None else strength)
            results.append(complete(steps, report))
    joints = [joint for each in results for joint in each.joints + each.kept]
    return with_props_for_joints(joints), [text for each in results for text in each.warnings]
