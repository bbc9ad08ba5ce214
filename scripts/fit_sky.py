"""Fit the Hosek-Wilkie formula to renders of Blender's sky, and rewrite `sky_coefficients.py`.

It takes under a minute. `benchmark.py --only sky` measures the result at settings not used here.
"""

import sys

from environments import ROOT, run_with_blender

if __name__ == "__main__" and "--with-blender" not in sys.argv:
    sys.exit(run_with_blender(__file__, "--with-blender"))

import itertools
from typing import NamedTuple

import bpy
import numpy as np

from hitscan.cli.common.output import claim_stdout
from hitscan.core.lighting import sky
from reference.blender_sky import Panorama, sun_at

OUTPUT = ROOT / "addon/hitscan/core/lighting/sky_coefficients.py"

WHOLE_HEIGHTS = 0, 0.1, 0.7, 2.5, 6, 11, 19, 30, 42, 54, 65, 75, 83, 90
"""Degrees, at each whole turbidity and both albedos. The curves bend most near their two ends."""

BETWEEN_HEIGHTS = 0, 1, 8, 25, 48, 62, 72, 79, 85, 90
"""Degrees, halfway between turbidities or albedos. These settle how neighbouring curves blend."""

PIXELS = 500
"""Of each render: fifty for each coefficient."""

FIRST_GUESS = -1.1, -0.2, 0.3, 1.0, -1.0, 0.3, 0.1, 0.6, 1.0, 1.0
"""A to I: a sky that is brighter at the horizon and around the sun. L is set from the renders."""

STEPS, SETTLED = 60, 1e-4
"""The most steps of one descent, and the share of the cost that a step must gain."""

CLOSE_ENOUGH, HOPELESS = 3e-5, 1e6
"""Relative errors: one that ends a descent, and one from which a step is about to overflow."""

LEAST_DAMPING = 1e-13
"""Of the diagonal. It keeps the equations solvable where two coefficients do the same."""

BETTER = 0.9
"""The share of a curve's cost that a fit from a neighbour must beat."""

FACTORS = [2, 3, 5, 6, 8]
"""C, D, F, G and I. A sky is unchanged if they are divided by a number that multiplies L."""

DIGITS = 6
"""Significant ones, in the file. Terms of the formula cancel, which costs up to two of them."""


class Renders(NamedTuple):
    """What is fitted. The first axis of each array, or the second where noted, is the render."""

    weights: np.ndarray
    """Each control point's share in that render's coefficients."""
    angles: np.ndarray
    """[cos theta, cos gamma and gamma; render; pixel]."""
    xyz: np.ndarray
    """[X, Y and Z; render; pixel]."""
    importance: np.ndarray
    """Makes a pixel's error relative. It is 0 where Blender has cut off a negative colour."""


class Fit(NamedTuple):
    """Control points, and the mean square of their errors."""

    cost: float
    points: np.ndarray


def render_skies() -> Renders:
    """Render every setting, and keep some pixels of each: more near the horizon and the sun."""
    settings = [
        *itertools.product(WHOLE_HEIGHTS, range(1, 11), (0, 1)),
        *itertools.product(BETWEEN_HEIGHTS, range(1, 11), [0.5]),
        *itertools.product(BETWEEN_HEIGHTS, np.arange(1.5, 10), (0, 1)),
    ]
    panorama, rng, rows = Panorama(), np.random.default_rng(0), []
    shares = np.where(panorama.directions[:, 2] > 0, 1, 0.1)  # theta is one value below the horizon
    for height, turbidity, albedo in settings:
        sun = np.array(sun_at(height, rng.uniform(0, 360)))
        rgb = panorama.radiance(sun, turbidity, albedo)
        angles = np.array(sky.sky_angles(panorama.directions, sun))
        odds = shares / ((angles[0] + 0.2) * (angles[2] + 0.2))
        chosen = rng.choice(len(odds), PIXELS, replace=False, p=odds / odds.sum())
        xyz = np.linalg.solve(sky.RGB_FROM_XYZ, rgb[chosen].T)
        importance = (rgb[chosen] > 0).all(axis=1) / (xyz.mean(axis=0) + 0.1 * xyz.mean())
        weights = sky.control_weights(sun, turbidity, albedo).ravel()
        rows.append((weights, angles[:, chosen], xyz, importance))
    weights, angles, xyz, importance = map(np.array, zip(*rows, strict=True))
    return Renders(weights, angles.swapaxes(0, 1), xyz.swapaxes(0, 1), importance)


def _slopes(coefficients: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The formula's derivative by each coefficient, as [render, coefficient, pixel]."""
    a, b, c, d, e, f, g, h, i, level = coefficients
    cos_theta, cos_gamma, gamma = angles
    path, root, squared = 1 / (cos_theta + sky.HORIZON_OFFSET), np.sqrt(cos_theta), cos_gamma**2
    fade, halo, spread = np.exp(b * path), np.exp(e * gamma), 1 + h * h - 2 * h * cos_gamma
    chi = (1 + squared) / (spread * np.sqrt(spread))
    gradation, glow = 1 + a * fade, c + d * halo + f * squared + g * chi + i * root
    of_gradation = fade, a * fade * path
    of_glow = 1, halo, d * halo * gamma, squared, chi, 3 * g * chi * (cos_gamma - h) / spread, root
    slopes = [level * glow * each for each in of_gradation]
    slopes += [level * gradation * each for each in of_glow]
    return np.stack([*slopes, gradation * glow], axis=1)


def errors_of(renders: Renders, channel: int, points: np.ndarray) -> np.ndarray:
    """The relative error at each pixel, of X, Y or Z."""
    with np.errstate(all="ignore"):  # a step that overflows is refused like any bad one
        found = sky.hosek_wilkie((renders.weights @ points).T[..., None], *renders.angles)
        return np.clip((found - renders.xyz[channel]) * renders.importance, -1e9, 1e9)


def _normal_equations(
    renders: Renders, channel: int, points: np.ndarray, columns: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the gradient of a Gauss-Newton step in some of the ten coefficients."""
    weights, count, size = renders.weights, len(points), len(columns)
    slopes = _slopes((weights @ points).T[..., None], renders.angles)[:, columns]
    slopes *= renders.importance[:, None]
    gradient = weights.T @ (slopes @ errors_of(renders, channel, points)[..., None])[..., 0]
    products = (slopes @ slopes.swapaxes(1, 2)).reshape(len(weights), -1)
    blocks = (weights[:, :, None] * weights[:, None, :]).reshape(len(weights), -1).T @ products
    normal = blocks.reshape(count, count, size, size).swapaxes(1, 2).reshape(count * size, -1)
    return normal, gradient.ravel()


def _step(normal: np.ndarray, gradient: np.ndarray, damping: float) -> np.ndarray:
    return np.linalg.solve(normal + damping * np.diag(normal.diagonal()), gradient)


def _with_best_factors(renders: Renders, channel: int, points: np.ndarray) -> Fit:
    """Solve for C, D, F, G and I, in which the formula is linear."""
    points = points.copy()
    if np.abs(errors_of(renders, channel, points)).max() < HOPELESS:
        step = _step(*_normal_equations(renders, channel, points, FACTORS), LEAST_DAMPING)
        points[:, FACTORS] -= step.reshape(len(points), -1)
    return Fit(np.mean(errors_of(renders, channel, points) ** 2), points)


def descend(renders: Renders, channel: int, points: np.ndarray) -> Fit:
    """Improve control points by Levenberg-Marquardt.

    Where E is small, little but D times E matters. Solving for the linear coefficients after each
    step lets the descent follow that curved valley.
    """
    fit, damping = _with_best_factors(renders, channel, points), 1e-3
    for _ in range(STEPS):
        equations = _normal_equations(renders, channel, fit.points, list(range(points.shape[1])))
        while True:
            step = _step(*equations, damping).reshape(points.shape)
            tried = _with_best_factors(renders, channel, fit.points - step)
            if tried.cost < fit.cost:
                break
            damping *= 8
            if damping > 1e6:
                return fit
        before, fit, damping = fit.cost, tried, max(damping / 8, LEAST_DAMPING)
        if fit.cost > (1 - SETTLED) * before or fit.cost < CLOSE_ENOUGH**2:
            break
    return fit


def _of_one_curve(renders: Renders, curve: int) -> Renders:
    """The renders at one whole turbidity and one albedo, which no other curve has a share in."""
    weights = renders.weights.reshape(len(renders.weights), -1, sky.TABLE_SHAPE[3])[:, curve]
    own = np.isclose(weights.sum(axis=1), 1)
    return Renders(
        weights[own], renders.angles[:, own], renders.xyz[:, own], renders.importance[own]
    )


def _rescaled(renders: Renders, channel: int, points: np.ndarray) -> np.ndarray:
    """The same curve, with an L about as large as the radiance, so that curves can be blended."""
    factor = renders.xyz[channel].mean() / (renders.weights @ points)[:, -1].mean()
    points = points.copy()
    points[:, -1] *= factor
    points[:, FACTORS] /= factor
    return points


def fit_channel(renders: Renders, channel: int) -> np.ndarray:
    """All control points of X, Y or Z.

    The cost has many local minima. So each curve is first fitted alone, from a guess and then from
    its neighbours' results, until good ones have spread. Then all are fitted together.
    """
    turbidities, albedos, controls, _ = sky.TABLE_SHAPE[1:]
    parts = [_of_one_curve(renders, curve) for curve in range(turbidities * albedos)]
    fits = []
    for part in parts:
        guess = np.tile(FIRST_GUESS, (controls, 1))
        guess[:, -1] = np.linalg.lstsq(part.weights, part.xyz[channel].mean(axis=1), rcond=None)[0]
        fits.append(descend(part, channel, guess))
    untried = set(range(len(parts)))
    while untried:
        source = min(untried, key=lambda curve: fits[curve].cost)
        untried.remove(source)
        for curve in (source ^ 1, source - albedos, source + albedos):
            if 0 <= curve < len(parts) and fits[curve].cost > CLOSE_ENOUGH**2:
                fit = descend(parts[curve], channel, fits[source].points)
                if fit.cost < BETTER * fits[curve].cost:
                    fits[curve] = fit
                    untried.add(curve)
    curves = [_rescaled(part, channel, fit.points) for part, fit in zip(parts, fits, strict=True)]
    return descend(renders, channel, np.concatenate(curves)).points


def write(table: np.ndarray) -> None:
    """Rewrite the data file, with one control point a line."""
    lines = [" ".join(f"{part:.{DIGITS}g}" for part in point) for point in table]
    header = (
        f'"""Written by `scripts/fit_sky.py`, from renders by Blender {bpy.app.version_string}.\n\n'
        'A line holds A to I and L at one control point, in the order of `sky.TABLE_SHAPE`.\n"""\n'
    )
    text = "\n".join([header, 'CONTROL_POINTS = """', *lines, '"""\n'])
    OUTPUT.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    """Render, fit and write."""
    with claim_stdout() as output:
        renders, channels = render_skies(), []
        for channel, name in enumerate("XYZ"):
            channels.append(fit_channel(renders, channel))
            errors = np.abs(errors_of(renders, channel, channels[-1])).mean(axis=1)
            result = f"mean error {errors.mean():.3%}, and {errors.max():.3%} in the worst render"
            print(f"{name}: {result}", file=output, flush=True)
        write(np.concatenate(channels))


if __name__ == "__main__":
    main()
