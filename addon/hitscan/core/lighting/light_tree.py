"""The light tree, which chooses one of n lights by its importance at a point, in log n time.

Each node bounds the positions of its lights by a sphere and their directions by a cone (Conty
Estevez and Kulla, "Importance Sampling of Many Lights with Adaptive Tree Splitting", 2018). A
sample descends from the root, and takes each child in proportion to the light that it may give.
"""

import math
from typing import TypeAlias

import numpy as np

from ..geometry.transforms import unit_vectors
from ..geometry.vectors import Vec3, dot, fast_max, fast_min, sub, vec
from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int32, Record, RecordArray
from ..settings import LIGHT_TREE_WIDTH

_new_importances = stack_array(np.float64, LIGHT_TREE_WIDTH)


class LightNode(Record):
    """The bounds of one light, or of all the lights under a node."""

    centre: Double3
    radius: float
    axis: Double3
    cos_axes: float
    """The cosine of the angle about `axis` that holds each light's own axis; -1 for any way."""
    cos_emission: float
    """The cosine of the widest angle from its own axis at which a light shines."""
    intensity: float
    """The luminance of the irradiance that the lights give head on, at 1 m."""
    is_two_sided: bool
    parent: Int32
    first: Int32
    """The row of the first child, or for a leaf, the index of its light."""
    count: Int32
    """The number of children, which is 0 for a leaf."""


LightTree: TypeAlias = RecordArray[LightNode]
"""The nodes of a light tree, level by level from the root. The leaves come last."""


def _group_starts(count: int, groups: int) -> Array:
    """Return where each of `groups` runs of equal length starts among `count` items."""
    return np.arange(groups) * count // groups


def _group_of_each(count: int, starts: Array) -> Array:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=count))


def _sort_by_median_splits(leaves: LightTree) -> LightTree:
    """Return the leaves in an order in which each half of a run lies to one side of the other."""
    order, groups = np.arange(len(leaves)), 1
    while groups < len(leaves):
        centres, starts = leaves["centre"][order], _group_starts(len(leaves), groups)
        extents = np.maximum.reduceat(centres, starts) - np.minimum.reduceat(centres, starts)
        group = _group_of_each(len(leaves), starts)
        keys = centres[np.arange(len(leaves)), extents.argmax(axis=1)[group]]
        order, groups = order[np.lexsort((keys, group))], 2 * groups
    return leaves[order]


def _bound_groups(leaves: LightTree, starts: Array) -> LightTree:
    """Return one node that bounds each run of leaves."""
    nodes, group = LightNode.zeros(len(starts)), _group_of_each(len(leaves), starts)
    centres, radii = leaves["centre"], leaves["radius"]
    lower = np.minimum.reduceat(centres - radii[:, None], starts)
    nodes["centre"] = (lower + np.maximum.reduceat(centres + radii[:, None], starts)) / 2
    reach = np.linalg.norm(centres - nodes["centre"][group], axis=1) + radii
    nodes["radius"] = np.maximum.reduceat(reach, starts)
    nodes["axis"] = axes = unit_vectors(np.add.reduceat(leaves["axis"], starts))
    is_directed = (leaves["cos_axes"] > -1) & axes[group].any(axis=1)
    cosines = np.where(is_directed, (leaves["axis"] * axes[group]).sum(axis=1).clip(-1, 1), -1)
    nodes["cos_axes"] = np.minimum.reduceat(cosines, starts)
    nodes["cos_emission"] = np.minimum.reduceat(leaves["cos_emission"], starts)
    nodes["intensity"] = np.add.reduceat(leaves["intensity"], starts)
    nodes["is_two_sided"] = np.logical_or.reduceat(leaves["is_two_sided"], starts)
    return nodes


def build_light_tree(leaves: LightTree) -> LightTree:
    """Return the tree over some leaves. With no leaves, it is one node that gives no light."""
    if not len(leaves):
        return LightNode.zeros(1)
    leaves, groups, levels = _sort_by_median_splits(leaves), LIGHT_TREE_WIDTH, [np.zeros(1, int)]
    while groups < len(leaves):
        levels.append(_group_starts(len(leaves), groups))
        groups *= LIGHT_TREE_WIDTH
    parts = [*(_bound_groups(leaves, starts) for starts in levels), leaves]
    tree, row = LightNode.array(np.concatenate(parts, dtype=LightNode.dtype)), 0
    for starts, below in zip(levels, [*levels[1:], np.arange(len(leaves))], strict=True):
        firsts, end = np.searchsorted(below, starts), row + len(starts)
        tree["first"][row:end] = end + firsts
        tree["count"][row:end] = np.diff(firsts, append=len(below))
        tree["parent"][end : end + len(below)] = row + _group_of_each(len(below), firsts)
        row = end
    return tree


@inline
def _sine(cosine: float) -> float:
    return math.sqrt(fast_max(1 - cosine * cosine, 0.0))


@inline
def _cos_of_excess(cos_a: float, cos_b: float) -> float:
    """Return cos(max(a - b, 0)) from the cosines of two angles."""
    return 1.0 if cos_a >= cos_b else cos_a * cos_b + _sine(cos_a) * _sine(cos_b)


@subroutine
def node_importance(node: LightNode, point: Vec3, normal: Vec3) -> float:
    """Return an estimate of the irradiance that a node's lights give a surface, without shadows.

    It is intensity * cos(emitted) * cos(incident) / distance^2, with each angle as small as the
    bounds allow. So it is positive wherever any of the lights can shine on the surface.
    """
    to_light = sub(vec(node.centre), point)
    squared, radius_squared = dot(to_light, to_light), node.radius * node.radius
    if squared <= radius_squared:
        return 2 * node.intensity / (squared + radius_squared) if radius_squared else 0.0
    inverse = 1 / math.sqrt(squared)
    cos_bounds = _sine(node.radius * inverse)
    incident, emitted = _cos_of_excess(dot(to_light, normal) * inverse, cos_bounds), 1.0
    if node.cos_axes > -1:
        cosine = -dot(to_light, vec(node.axis)) * inverse
        cosine = _cos_of_excess(abs(cosine) if node.is_two_sided else cosine, node.cos_axes)
        emitted = _cos_of_excess(cosine, cos_bounds)
    if emitted < node.cos_emission or incident <= 0:
        return 0.0
    return node.intensity * emitted * incident * inverse * inverse


@subroutine
def sample_light_tree(tree: LightTree, point: Vec3, normal: Vec3, u: float) -> tuple[int, float]:
    """Choose a light with `u`, from 0 to 1. Return its index and its probability, or (0, 0)."""
    node, probability = tree[0], 1.0
    if not node.intensity:
        return 0, 0.0
    importances = _new_importances()
    while node.count:
        total = 0.0
        for child in range(node.count):
            importances[child] = node_importance(tree[node.first + child], point, normal)
            total += importances[child]
        if not total:
            return 0, 0.0
        chosen, remainder, rest = 0, 0.0, u * total
        for child in range(node.count):
            if rest >= 0 and importances[child]:
                chosen, remainder = child, rest
            rest -= importances[child]
        u = fast_min(remainder / importances[chosen], 1.0)
        node, probability = tree[node.first + chosen], probability * importances[chosen] / total
    return to_int64(node.first), probability


@subroutine
def leaf_probability(tree: LightTree, leaf: int, point: Vec3, normal: Vec3) -> float:
    """Return the probability that `sample_light_tree` reaches the leaf in the row `leaf`."""
    probability = 1.0
    while leaf:
        parent, own, total = tree[tree[leaf].parent], 0.0, 0.0
        for child in range(parent.first, parent.first + parent.count):
            importance = node_importance(tree[child], point, normal)
            own, total = importance if child == leaf else own, total + importance
        if not own:
            return 0.0
        leaf, probability = to_int64(tree[leaf].parent), probability * own / total
    return probability
