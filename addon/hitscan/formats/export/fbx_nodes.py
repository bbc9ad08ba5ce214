"""Giving an FBX file its nodes, as copies of the few prototypes that Blender exported.

Blender's exporter takes about a millisecond for each object, in one call that nothing can stop. So
it is given only one object for each mesh and each set of user properties.
"""

import itertools
from collections import Counter, defaultdict
from typing import Any

from ...tasks import Progress, reporting
from .fbx import child_elements, element_name, euler_angles, with_name, with_property_values
from .layout import ExportNode
from .local_nodes import LocalNode

_ROOT_ID = 0
_OWN_KINDS = {b"Model", b"NodeAttribute"}
"""The kinds of element that each node has one of its own of. Meshes and materials are shared."""


def _placed_model(prototype: Any, local: LocalNode) -> Any:
    """Return a copy of a Model element with a node's position, rotation and scale."""
    transform = {
        b"Lcl Translation": local.position.tolist(),
        b"Lcl Rotation": euler_angles(local.rotation),
        b"Lcl Scaling": [local.scale] * 3,
    }
    return with_property_values(prototype, transform)


def _update_counts(root: Any, change: Counter[bytes]) -> None:
    """Add to the numbers of objects of each kind, and of all, that an FBX tree declares."""
    [definitions] = child_elements(root, b"Definitions")
    child_elements(definitions, b"Count")[0].props[0] += change.total()
    for kind in child_elements(definitions, b"ObjectType"):
        child_elements(kind, b"Count")[0].props[0] += change[kind.props[0]]


def replace_prototypes(root: Any, prototypes: dict[LocalNode, str], progress: Progress) -> None:
    """Replace the models of an FBX tree by one model for each node, in place.

    `prototypes` gives the name of the model to copy for each node, parents first. That model must
    have a position, a rotation and a scale. A mesh is named after the first node that uses it.
    """
    [objects], [connections] = (child_elements(root, each) for each in (b"Objects", b"Connections"))
    by_id = {each.props[0]: each for each in objects.elems}
    models = {element_name(each): each for each in child_elements(objects, b"Model")}
    old_ids = {number for number, each in by_id.items() if each.id in _OWN_KINDS}
    attached, link = defaultdict(list), connections.elems[0]
    for each in connections.elems:
        attached[each.props[2]].append(by_id[each.props[1]])
    replaced = old_ids | {_ROOT_ID}
    connections.elems[:] = [each for each in connections.elems if each.props[2] not in replaced]
    new_ids = (number for number in itertools.count(1) if number not in by_id)
    added, model_ids, named = [], dict[ExportNode | None, int]({None: _ROOT_ID}), set()

    def connect(child_id: int, parent_id: int) -> None:
        connections.elems.append(
            link._replace(props=[b"OO", child_id, parent_id], props_type=b"SLL")
        )

    def add_copy(element: Any, name: str, parent_id: int) -> int:
        number = next(new_ids)
        added.append(element._replace(props=[number, with_name(element, name), *element.props[2:]]))
        connect(number, parent_id)
        return number

    for local, name in reporting(prototypes.items(), progress):
        node, model = local.node, models[name]
        model_ids[node] = add_copy(_placed_model(model, local), node.name, model_ids[node.parent])
        for each in attached[model.props[0]]:
            if each.id in _OWN_KINDS:
                add_copy(each, node.name, model_ids[node])
                continue
            connect(each.props[0], model_ids[node])
            if each.id == b"Geometry" and each.props[0] not in named:
                named.add(each.props[0])
                each.props[1] = with_name(each, node.name)
    change = Counter(each.id for each in added)
    change.subtract(by_id[number].id for number in old_ids)
    _update_counts(root, change)
    objects.elems[:] = added + [each for each in objects.elems if each.id not in _OWN_KINDS]
