"""Deciding how to get each quantity of a material: as a constant, from an image, or by Cycles."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material

from ....core.lighting import SurfaceMaterial, Texture
from ....core.runtime.arrays import Array
from .cache import cached_pixels, keep_pixels
from .closures import QUANTITIES, SHADOW_RAY, ClosureReader
from .dependencies import (
    Dependencies,
    ImageMapping,
    SurfaceInput,
    dependencies_of,
    input_given_by,
    placement_of,
)
from .expressions import ONE, ZERO, Expression, Operation, equals, unsaturated
from .image_textures import WRAPS, ImageFacts, examine_image, read_image
from .node_graph import NodeGraph, Source, is_volume, surface_socket

_COLOR_SIZE, _ALPHA_SIZE = 512, 1024
"""The most texels along a texture that is read from an image."""

_FULL_SIZE_IMAGES = 48
"""The most images that a file may have before its textures get smaller, to bound their memory."""

_MAX_FACTORS = 16


class Evaluation(NamedTuple):
    """A quantity that only Cycles can evaluate."""

    dependencies: Dependencies
    digest: bytes
    """A hash of its nodes and images."""
    image_size: tuple[int, int]
    """The greatest width and height among its images, or zeros if it has none."""


@dataclass(frozen=True, eq=False)
class QuantityPlan:
    """How to get one quantity: `factor`, times whichever of the other parts it has."""

    factor: Array
    texture: Texture | None = None
    placement: ImageMapping | None = None
    corner_input: SurfaceInput | None = None
    corner_channels: slice = field(default_factory=lambda: slice(0, 3))
    """Which of the RGBA values of `corner_input` count."""
    evaluation: Evaluation | None = None

    @property
    def inputs(self) -> set[SurfaceInput]:
        """All that must be read from a mesh and its object."""
        if self.evaluation:
            return self.evaluation.dependencies.inputs
        return set(filter(None, (self.corner_input, self.placement and self.placement.uv_map)))


@dataclass(frozen=True, eq=False)
class MaterialPlan:
    """How to get a material's colour, emission and alpha, in the order of `QUANTITIES`."""

    channels: tuple[QuantityPlan, ...]
    material: Material | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The other arguments of its `TexturedMaterial`."""
    missing_images: tuple[str, ...] = ()
    """The names of the images that it needs and that cannot be read. "" is a node with no image."""
    is_volume: bool = False


def fallback_of(material: Material | None, quantity: str) -> Array:
    """Return what stands in for a quantity that is not known: the viewport colour, opaque."""
    color = material.diffuse_color[:3] if material else SurfaceMaterial().color
    return {"color": np.array(color), "emission": ZERO, "alpha": ONE}[quantity]


def _factors(expression: Expression) -> list[Expression]:
    """Return the factors of a product. One that has very many is left partly unfactored."""
    factors, waiting = list[Expression](), [expression]
    while waiting:
        term = unsaturated(waiting.pop())
        if (
            isinstance(term, Operation)
            and term.name == "MULTIPLY"
            and len(factors) + len(waiting) < _MAX_FACTORS
        ):
            waiting += term.first, term.second
        else:
            factors.append(term)
    return factors


class MaterialPlanner:
    """A maker of plans for materials, which is valid while no material changes.

    If `reads_colors` is false, only alpha is read, and every material has its viewport colour.
    """

    def __init__(self, *, reads_colors: bool) -> None:
        self._reads_colors, self._graph = reads_colors, NodeGraph()
        self._plans: dict[Material | None, MaterialPlan] = {}
        self._images: dict[Any, ImageFacts] = {}
        self._textures: dict[Any, Texture] = {}
        self._loaded: list[Any] = []
        self._halvings = math.ceil(math.log(max(len(bpy.data.images) / _FULL_SIZE_IMAGES, 1), 4))

    def plan_of(self, material: Material | None) -> MaterialPlan:
        """Return the plan of a material. None stands for an empty slot, which is grey."""
        if material not in self._plans:
            try:
                self._plans[material] = self._plan(material)
            finally:
                while self._loaded:
                    self._loaded.pop().buffers_free()
        return self._plans[material]

    def _plan(self, material: Material | None) -> MaterialPlan:
        channels = [QuantityPlan(fallback_of(material, each)) for each in QUANTITIES]
        socket: Any = material and surface_socket(material)
        if socket is None:
            return MaterialPlan(tuple(channels))
        if is_volume(material):
            return MaterialPlan((*channels[:2], QuantityPlan(ZERO)), is_volume=True)
        shading, missing = ClosureReader(self._graph).shading_of(socket), dict[str, None]()
        for index, quantity in enumerate(QUANTITIES):
            expression = getattr(shading, quantity)
            if isinstance(expression, np.ndarray):
                channels[index] = QuantityPlan(expression)
            elif self._reads_colors or quantity == "alpha":
                found = dependencies_of(expression, self._graph)
                lost = [e.image for e in found.images if not self._facts_of(e.image).exists]
                missing |= dict.fromkeys(each.name if each else "" for each in lost)
                if not lost:
                    channels[index] = self._read_directly(expression) or self._left_to_cycles(found)
        shadow = ClosureReader(self._graph, SHADOW_RAY).shading_of(socket)
        options = {
            "specular": shading.specular,
            "scattering_loss": shading.scattering_loss,
            "casts_shadows": not equals(shadow.alpha, 0),
        }
        return MaterialPlan(tuple(channels), material, options, tuple(missing))

    def _note_loading(self, image: Any) -> None:
        """Have an image's pixels freed again afterwards, if Blender does not hold them now."""
        if image and not image.has_data:
            self._loaded.append(image)

    def _facts_of(self, image: Any) -> ImageFacts:
        if image not in self._images:
            self._note_loading(image)
            self._images[image] = examine_image(image)
        return self._images[image]

    def _left_to_cycles(self, found: Dependencies) -> QuantityPlan:
        images = [self._facts_of(each.image) for each in found.images]
        digest = hashlib.sha256(repr((found.description, images)).encode()).digest()
        width, height = np.max([(0, 0), *(each.size for each in images)], axis=0).tolist()
        return QuantityPlan(ONE, evaluation=Evaluation(found, digest, (width, height)))

    def _read_directly(self, expression: Expression) -> QuantityPlan | None:
        """Return the channel of a constant times one image and one attribute, or else None."""
        channel, image = QuantityPlan(ONE), None
        for term in _factors(expression):
            if isinstance(term, np.ndarray):
                channel = replace(channel, factor=channel.factor * term)
            elif isinstance(term, Operation) or term.is_grey:
                return None
            elif term.socket.node.type == "TEX_IMAGE" and image is None:
                image = term
            else:
                given, name = input_given_by(term.socket), term.socket.name
                is_attribute = given and given.kind in {"color", "attribute"}
                if channel.corner_input or not is_attribute or name not in {"Color", "Alpha"}:
                    return None
                used = slice(3, 4) if name == "Alpha" else slice(0, 3)
                channel = replace(channel, corner_input=given, corner_channels=used)
        if image is None:
            return channel
        placement = placement_of(image, self._graph)
        if placement is None or not self._facts_of(image.socket.node.image).is_readable:
            return None
        return replace(channel, texture=self._texture_of(image), placement=placement)

    def _texture_of(self, output: Source) -> Texture:
        """Return the colour or the alpha of an Image Texture node as a texture."""
        node, is_alpha = output.socket.node, output.socket.name == "Alpha"
        size = (_ALPHA_SIZE if is_alpha else _COLOR_SIZE) >> self._halvings
        options = {"is_alpha": is_alpha, "is_premultiplied": not node.outputs["Alpha"].is_linked}
        key = self._facts_of(node.image).version, size, *options.values()
        sampling = WRAPS[node.extension], node.interpolation != "Closest"
        if (key, sampling) not in self._textures:
            if (pixels := cached_pixels(key)) is None:
                self._note_loading(node.image)
                pixels = keep_pixels(key, read_image(node.image, size, **options))
            self._textures[key, sampling] = Texture(pixels, *sampling)
        return self._textures[key, sampling]
