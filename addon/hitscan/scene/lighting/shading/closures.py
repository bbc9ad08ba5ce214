"""Reducing a material's shader closures to a colour, an emission and an alpha.

Only the closures and the Mix and Add Shader nodes between them are read here. What feeds their
inputs stays an unknown of the expressions, unless it is a constant or a product.
"""

from typing import Any, NamedTuple

import numpy as np

from ....core.runtime.arrays import Array
from ...common.hierarchy import Recursion, run_recursion
from .expressions import (
    ONE,
    ZERO,
    Expression,
    add,
    at_least,
    complement,
    divide,
    equals,
    luminance,
    mix,
    multiply,
    saturate,
)
from .node_graph import NodeGraph, Source

QUANTITIES = "color", "emission", "alpha"
"""The fields of a `Shading` that may vary over a surface."""

BOUNCED_RAY = frozenset(
    {"Is Diffuse Ray", "Is Reflection Ray", "Ray Depth", "Diffuse Depth", "Ray Length"}
)
"""The outputs of the Light Path node that are 1 for a ray that has bounced. The others are 0."""

SHADOW_RAY = frozenset({"Is Shadow Ray", "Ray Depth", "Ray Length"})

_ROUGHNESSES = 0, 0.25, 0.5, 0.75, 1
_SPECULAR_ALBEDOS = 0.092, 0.084, 0.059, 0.037, 0.021
"""What the Principled BSDF's default highlight reflects of an even light, at each roughness."""
_SCATTERING_LOSSES = 0, 0.005, 0.07, 0.32, 0.57
"""The fraction of a metal's light that hits it again before it leaves, at each roughness."""
_METAL_FRESNELS = 0.048, 0.04, 0.014, 0, 0
"""What a black metal reflects of an even light, at each roughness."""

_GLASS_REFLECTANCE = 0.08
"""The fraction of an even light that one face of glass reflects."""

_LEAST_GLOWING_ALPHA = 0.1
"""The alpha of a glow that is added to a clear shader, since only a ray that stops can see it."""

_GREY = np.full(3, 0.8)


class Shading(NamedTuple):
    """What a shader does to light. The colour and the emission are for a ray that it stops."""

    color: Expression = ZERO
    emission: Expression = ZERO
    alpha: Expression = ONE
    specular: float = 0.0
    scattering_loss: float = 0.0


def _number(expression: Expression, fallback: float) -> float:
    """Return the value of a grey if it is known, or else `fallback`."""
    return float(expression[0]) if isinstance(expression, np.ndarray) else fallback


def _as_constant(source: Source) -> Array:
    """Return the value that is stored in a source's socket, as RGB."""
    value = np.array(getattr(source.socket, "default_value", 0), float)
    value = np.nan_to_num(value[:3] if value.size > 2 else np.full(3, value.mean())).clip(-1e9, 1e9)
    if source.is_grey and source.socket.type == "RGBA":
        return np.asarray(luminance(value))
    return np.full(3, value.mean()) if source.is_grey else value


def _factors_of(source: Source, graph: NodeGraph) -> list[Any]:
    """Return the two inputs whose product a node's output is, or [] if it is no plain product."""
    node = source.socket.node
    inputs = [each for each in node.inputs if each.enabled]
    if source.is_grey or getattr(node, "use_clamp", False) or getattr(node, "clamp_result", False):
        return []
    if node.type in {"MATH", "VECT_MATH"}:
        return inputs[:2] if node.operation == "MULTIPLY" else []
    is_mix = node.type == "MIX_RGB" or (node.type == "MIX" and node.data_type == "RGBA")
    if not (is_mix and node.blend_type == "MULTIPLY"):
        return []
    factor = graph.source_of(inputs[0], source.groups)
    return inputs[1:3] if not factor.socket.is_output and equals(_as_constant(factor), 1) else []


def _mixed(a: Shading, b: Shading, factor: Expression) -> Shading:
    """Return what a Mix Shader node makes of two shaders. Each counts by the rays that it stops."""
    alpha = mix(a.alpha, b.alpha, factor)
    if equals(a.alpha, 0) or equals(b.alpha, 0):
        return (b if equals(a.alpha, 0) else a)._replace(alpha=alpha)
    share = divide(multiply(b.alpha, factor), alpha)
    weight = _number(share, 0.5)
    return Shading(
        mix(a.color, b.color, share),
        mix(a.emission, b.emission, share),
        alpha,
        a.specular + (b.specular - a.specular) * weight,
        a.scattering_loss + (b.scattering_loss - a.scattering_loss) * weight,
    )


def _added(a: Shading, b: Shading) -> Shading:
    """Return what an Add Shader node makes of two shaders."""
    color = add(multiply(a.color, a.alpha), multiply(b.color, b.alpha))
    emission = add(multiply(a.emission, a.alpha), multiply(b.emission, b.alpha))
    alpha = complement(add(complement(a.alpha), complement(b.alpha)))
    if not (equals(color, 0) and equals(emission, 0)):
        alpha = at_least(alpha, _LEAST_GLOWING_ALPHA)
    return Shading(
        divide(color, alpha),
        divide(emission, alpha),
        alpha,
        max(a.specular, b.specular),
        max(a.scattering_loss, b.scattering_loss),
    )


def _clear(color: Expression, reflectance: float = 0) -> Shading:
    """Return a shader that reflects `reflectance`, and lets the rest pass through a filter."""
    alpha = complement(multiply(saturate(luminance(color)), ONE * (1 - reflectance)))
    return Shading(divide(ONE * reflectance, alpha), ZERO, alpha)


def _by_roughness(table: tuple[float, ...], roughness: float) -> float:
    return float(np.interp(roughness, _ROUGHNESSES, table))


class ClosureReader:
    """A reader of shader trees, as one kind of ray sees them."""

    def __init__(self, graph: NodeGraph, ray: frozenset[str] = BOUNCED_RAY) -> None:
        self._graph, self._ray = graph, ray
        self._values: dict[Source, Expression] = {}
        self._shadings: dict[Source, Shading] = {}

    def value_of(self, socket: Any, groups: tuple[Any, ...]) -> Expression:
        """Return the value of an input socket that lies inside the group nodes `groups`."""
        return run_recursion(self._value(socket, groups))

    def shading_of(self, socket: Any) -> Shading:
        """Return what the shader that is linked to a material's Surface socket does to light."""
        return run_recursion(self._shading(socket, ()))

    def _value(self, socket: Any, groups: tuple[Any, ...]) -> Recursion[Expression]:
        source = self._graph.source_of(socket, groups)
        node = source.socket.node
        if not source.socket.is_output or node.type in {"RGB", "VALUE"}:
            return _as_constant(source)
        if node.type == "LIGHT_PATH":
            return ONE if source.socket.name in self._ray else ZERO
        if source not in self._values:
            self._values[source] = source
            if factors := _factors_of(source, self._graph):
                first = yield self._value(factors[0], source.groups)
                second = yield self._value(factors[1], source.groups)
                self._values[source] = multiply(first, second)
        return self._values[source]

    def _shading(self, socket: Any, groups: tuple[Any, ...]) -> Recursion[Shading]:
        source = self._graph.source_of(socket, groups)
        node = source.socket.node
        if not source.socket.is_output and source.socket.type == "SHADER":
            return Shading()
        if source.socket.type != "SHADER":  # Cycles takes a colour for an emission
            return Shading(emission=self.value_of(socket, groups))
        if source in self._shadings:
            return self._shadings[source]
        if node.type in {"MIX_SHADER", "ADD_SHADER"}:
            first = yield self._shading(node.inputs[-2], source.groups)
            second = yield self._shading(node.inputs[-1], source.groups)
            if node.type == "ADD_SHADER":
                shading = _added(first, second)
            else:
                factor = saturate(self.value_of(node.inputs[0], source.groups))
                shading = _mixed(first, second, factor)
        else:
            shading = self._closure(node, source.groups)
        self._shadings[source] = shading
        return shading

    def _closure(self, node: Any, groups: tuple[Any, ...]) -> Shading:
        """Return what one closure node does to light."""
        inputs = {each.name: each for each in node.inputs if each.enabled}

        def value(name: str, fallback: Array = ZERO) -> Expression:
            return self.value_of(inputs[name], groups) if name in inputs else fallback

        color = value("Base Color" if "Base Color" in inputs else "Color", _GREY)
        roughness = min(max(_number(value("Roughness"), 0.5), 0), 1)
        loss = _by_roughness(_SCATTERING_LOSSES, roughness)
        metal = Shading(color, ZERO, ONE, _by_roughness(_METAL_FRESNELS, roughness), loss)
        if node.type != "BSDF_PRINCIPLED":
            return {
                "EMISSION": Shading(emission=multiply(color, value("Strength"))),
                "BACKGROUND": Shading(),
                "HOLDOUT": Shading(),
                "BSDF_GLOSSY": metal._replace(specular=0.0),
                "BSDF_METALLIC": metal,
                "BSDF_GLASS": _clear(color, _GLASS_REFLECTANCE),
                "BSDF_REFRACTION": _clear(color),
                "BSDF_TRANSLUCENT": _clear(color),
                "BSDF_TRANSPARENT": _clear(color),
            }.get(node.type, Shading(color))

        metallic, ior = saturate(value("Metallic")), max(_number(value("IOR"), 1.5), 1e-3)
        level = max(_number(value("Specular IOR Level"), 0.5), 0)
        f0 = min(2 * level * ((ior - 1) / (ior + 1)) ** 2, 1)
        specular = _by_roughness(_SPECULAR_ALBEDOS, roughness) * (f0 / 0.04) ** (
            0.5 + 0.4 * roughness
        )
        metalness = _number(metallic, 0)
        solid = Shading(
            color,
            ZERO,
            ONE,
            min(specular, 1) * (1 - metalness) + metal.specular * metalness,
            loss * metalness,
        )
        transmission = multiply(saturate(value("Transmission Weight")), complement(metallic))
        if not equals(transmission, 0):
            solid = _mixed(solid, _clear(color, _GLASS_REFLECTANCE), transmission)
        emission = multiply(value("Emission Color"), value("Emission Strength"))
        return solid._replace(
            emission=divide(emission, solid.alpha),
            alpha=multiply(solid.alpha, saturate(value("Alpha"))),
        )
