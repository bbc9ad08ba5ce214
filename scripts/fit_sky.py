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
from reference.blender_sky import SkyPanorama, sun_at

OUTPUT = ROOT / "addon/hitscan/core/lighting/sky_coefficients.py"

KNOT_ELEVATIONS = 0, 0.1, 0.7, 2.5, 6, 11, 19, 30, 42, 54, 65, 75, 83, 90
"""The sun elevations, in degrees, that are rendered at each whole turbidity and albedos 0 and 1.

They are closest together near 0 and 90 degrees, where the coefficient curves bend most.
"""

MIDPOINT_ELEVATIONS = 0, 1, 8, 25, 48, 62, 72, 79, 85, 90
"""The sun elevations, in degrees, that are rendered halfway between turbidities or albedos.

These renders constrain how neighbouring coefficient curves blend.
"""

PIXELS_PER_RENDER = 500
"""The number of pixels that are sampled from each render: fifty for each coefficient."""

INITIAL_GUESS = -1.1, -0.2, 0.3, 1.0, -1.0, 0.3, 0.1, 0.6, 1.0, 1.0
"""The starting values of A to I and L, for a sky that is brighter at the horizon and the sun.

The value of L is replaced by an estimate from the renders.
"""

MAX_ITERATIONS, MIN_IMPROVEMENT = 60, 1e-4
"""The iteration limit of one optimisation, and the relative drop in cost below which it stops."""

TARGET_ERROR, DIVERGED_ERROR = 3e-5, 1e6
"""The relative error that ends an optimisation, and the one at which a step would overflow."""

MIN_DAMPING = 1e-13
"""The smallest Levenberg-Marquardt damping, as a fraction of the normal matrix's diagonal.

It keeps the equations solvable where two coefficients have the same effect.
"""

RESTART_COST_RATIO = 0.9
"""A fit restarted from a neighbouring curve is kept if its cost is under this times the
old cost.
"""

LINEAR_COEFFICIENTS = [2, 3, 5, 6, 8]
"""The indices of C, D, F, G and I, the coefficients in which the formula is linear.

A sky is unchanged if they are all divided by a number and L is multiplied by the same number.
"""

DIGITS = 6
"""The significant digits written to the file. Cancellation in the formula costs up to two."""


class SkyRenders(NamedTuple):
    """The pixels sampled from renders of Blender's sky, which are the data of the fit."""

    weights: np.ndarray
    """The weight of each control point in each render's coefficients: [render, control point]."""
    angles: np.ndarray
    """The cos(theta), cos(gamma) and gamma of each pixel: [angle, render, pixel]."""
    xyz: np.ndarray
    """The CIE XYZ radiance of each pixel: [channel, render, pixel]."""
    importance: np.ndarray
    """The factor that makes each pixel's error relative: [render, pixel].

    The factor is 0 where Blender has clamped a negative colour.
    """


class SkyCurveFit(NamedTuple):
    """Fitted control points, with the mean square of their relative errors as `cost`."""

    cost: float
    points: np.ndarray


def render_skies() -> SkyRenders:
    """Render Blender's sky at every setting to be fitted, and return a sample of the pixels.

    Pixels near the horizon and near the sun are sampled more often.
    """
    settings = [
        *itertools.product(KNOT_ELEVATIONS, range(1, 11), (0, 1)),
        *itertools.product(MIDPOINT_ELEVATIONS, range(1, 11), [0.5]),
        *itertools.product(MIDPOINT_ELEVATIONS, np.arange(1.5, 10), (0, 1)),
    ]
    panorama, rng, rows = SkyPanorama(), np.random.default_rng(0), []
    hemisphere_weights = np.where(
        panorama.directions[:, 2] > 0, 1, 0.1
    )  # theta is one value below the horizon
    for elevation, turbidity, albedo in settings:
        sun = np.array(sun_at(elevation, rng.uniform(0, 360)))
        rgb = panorama.radiance(sun, turbidity, albedo)
        angles = np.array(sky.sky_angles(panorama.directions, sun))
        probabilities = hemisphere_weights / ((angles[0] + 0.2) * (angles[2] + 0.2))
        chosen = rng.choice(
            len(probabilities),
            PIXELS_PER_RENDER,
            replace=False,
            p=probabilities / probabilities.sum(),
        )
        xyz = np.linalg.solve(sky.RGB_FROM_XYZ, rgb[chosen].T)
        importance = (rgb[chosen] > 0).all(axis=1) / (xyz.mean(axis=0) + 0.1 * xyz.mean())
        weights = sky.control_weights(sun, turbidity, albedo).ravel()
        rows.append((weights, angles[:, chosen], xyz, importance))
    weights, angles, xyz, importance = map(np.array, zip(*rows, strict=True))
    return SkyRenders(weights, angles.swapaxes(0, 1), xyz.swapaxes(0, 1), importance)


def _jacobian(coefficients: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the derivative of the Hosek-Wilkie formula by each of its ten coefficients.

    The result is indexed [render, coefficient, pixel]. The formula is

        L (1 + A exp(B / (cos theta + offset)))
          (C + D exp(E gamma) + F cos^2 gamma + G chi(H, gamma) + I sqrt(cos theta))
    """
    a, b, c, d, e, f, g, h, i, level = coefficients
    cos_theta, cos_gamma, gamma = angles
    path, root, squared = 1 / (cos_theta + sky.HORIZON_OFFSET), np.sqrt(cos_theta), cos_gamma**2
    fade, halo, spread = np.exp(b * path), np.exp(e * gamma), 1 + h * h - 2 * h * cos_gamma
    chi = (1 + squared) / (spread * np.sqrt(spread))
    gradation, glow = 1 + a * fade, c + d * halo + f * squared + g * chi + i * root
    gradation_terms = fade, a * fade * path
    glow_terms = (
        1,
        halo,
        d * halo * gamma,
        squared,
        chi,
        3 * g * chi * (cos_gamma - h) / spread,
        root,
    )
    jacobian = [level * glow * each for each in gradation_terms]
    jacobian += [level * gradation * each for each in glow_terms]
    return np.stack([*jacobian, gradation * glow], axis=1)


def residuals(renders: SkyRenders, channel: int, points: np.ndarray) -> np.ndarray:
    """Return the relative error of control `points` at each pixel, as [render, pixel].

    `channel` is 0, 1 or 2, for X, Y or Z.
    """
    with np.errstate(all="ignore"):  # a step that overflows is refused like any bad one
        predicted = sky.hosek_wilkie((renders.weights @ points).T[..., None], *renders.angles)
        return np.clip((predicted - renders.xyz[channel]) * renders.importance, -1e9, 1e9)


def _normal_equations(
    renders: SkyRenders, channel: int, points: np.ndarray, columns: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return J^T J and J^T r, the two sides of the Gauss-Newton normal equations.

    r holds the residuals, and J their Jacobian by the coefficients `columns` of every control
    point.
    """
    weights, count, size = renders.weights, len(points), len(columns)
    jacobian = _jacobian((weights @ points).T[..., None], renders.angles)[:, columns]
    jacobian *= renders.importance[:, None]
    gradient = weights.T @ (jacobian @ residuals(renders, channel, points)[..., None])[..., 0]
    products = (jacobian @ jacobian.swapaxes(1, 2)).reshape(len(weights), -1)
    blocks = (weights[:, :, None] * weights[:, None, :]).reshape(len(weights), -1).T @ products
    normal = blocks.reshape(count, count, size, size).swapaxes(1, 2).reshape(count * size, -1)
    return normal, gradient.ravel()


def _damped_step(normal: np.ndarray, gradient: np.ndarray, damping: float) -> np.ndarray:
    """Solve (normal + damping diag(normal)) step = gradient, and return the step to subtract."""
    return np.linalg.solve(normal + damping * np.diag(normal.diagonal()), gradient)


def _solve_linear_coefficients(
    renders: SkyRenders, channel: int, points: np.ndarray
) -> SkyCurveFit:
    """Return a fit of `points` in which C, D, F, G and I are solved by linear least squares.

    Points whose error has diverged are returned unchanged.
    """
    points = points.copy()
    if np.abs(residuals(renders, channel, points)).max() < DIVERGED_ERROR:
        step = _damped_step(
            *_normal_equations(renders, channel, points, LINEAR_COEFFICIENTS), MIN_DAMPING
        )
        points[:, LINEAR_COEFFICIENTS] -= step.reshape(len(points), -1)
    return SkyCurveFit(np.mean(residuals(renders, channel, points) ** 2), points)


def optimize(renders: SkyRenders, channel: int, points: np.ndarray) -> SkyCurveFit:
    """Improve the control `points` of one channel by Levenberg-Marquardt, and return the fit.

    Where E is small, little matters but the product of D and E. Solving for the linear coefficients
    after each step lets the optimisation follow that curved valley.
    """
    fit, damping = _solve_linear_coefficients(renders, channel, points), 1e-3
    for _ in range(MAX_ITERATIONS):
        equations = _normal_equations(renders, channel, fit.points, list(range(points.shape[1])))
        while True:
            step = _damped_step(*equations, damping).reshape(points.shape)
            candidate = _solve_linear_coefficients(renders, channel, fit.points - step)
            if candidate.cost < fit.cost:
                break
            damping *= 8
            if damping > 1e6:
                return fit
        before, fit, damping = fit.cost, candidate, max(damping / 8, MIN_DAMPING)
        if fit.cost > (1 - MIN_IMPROVEMENT) * before or fit.cost < TARGET_ERROR**2:
            break
    return fit


def _renders_of_curve(renders: SkyRenders, curve: int) -> SkyRenders:
    """Return the renders that depend only on one curve: one whole turbidity at one albedo."""
    weights = renders.weights.reshape(len(renders.weights), -1, sky.TABLE_SHAPE[3])[:, curve]
    is_on_curve = np.isclose(weights.sum(axis=1), 1)
    return SkyRenders(
        weights[is_on_curve],
        renders.angles[:, is_on_curve],
        renders.xyz[:, is_on_curve],
        renders.importance[is_on_curve],
    )


def _rescaled(renders: SkyRenders, channel: int, points: np.ndarray) -> np.ndarray:
    """Return control points that give the same sky, with L about as large as the radiance.

    Curves can be blended only when they are all scaled in this way.
    """
    factor = renders.xyz[channel].mean() / (renders.weights @ points)[:, -1].mean()
    points = points.copy()
    points[:, -1] *= factor
    points[:, LINEAR_COEFFICIENTS] /= factor
    return points


def fit_channel(renders: SkyRenders, channel: int) -> np.ndarray:
    """Fit and return all the control points of one channel: 0, 1 or 2, for X, Y or Z.

    The cost has many local minima. So each curve is first fitted alone, from a guess and then from
    its neighbours' results, until no curve improves. Then all curves are fitted together.
    """
    turbidities, albedos, controls, _ = sky.TABLE_SHAPE[1:]
    parts = [_renders_of_curve(renders, curve) for curve in range(turbidities * albedos)]
    fits = []
    for part in parts:
        guess = np.tile(INITIAL_GUESS, (controls, 1))
        guess[:, -1] = np.linalg.lstsq(part.weights, part.xyz[channel].mean(axis=1), rcond=None)[0]
        fits.append(optimize(part, channel, guess))
    untried = set(range(len(parts)))
    while untried:
        source = min(untried, key=lambda curve: fits[curve].cost)
        untried.remove(source)
        for curve in (source ^ 1, source - albedos, source + albedos):
            if 0 <= curve < len(parts) and fits[curve].cost > TARGET_ERROR**2:
                fit = optimize(parts[curve], channel, fits[source].points)
                if fit.cost < RESTART_COST_RATIO * fits[curve].cost:
                    fits[curve] = fit
                    untried.add(curve)
    curves = [_rescaled(part, channel, fit.points) for part, fit in zip(parts, fits, strict=True)]
    return optimize(renders, channel, np.concatenate(curves)).points


def write_table(table: np.ndarray) -> None:
    """Rewrite `sky_coefficients.py` with the control points in `table`, one on each line."""
    lines = [" ".join(f"{part:.{DIGITS}g}" for part in point) for point in table]
    header = (
        f'"""Written by `scripts/fit_sky.py`, from renders by Blender {bpy.app.version_string}.\n\n'
        'A line holds A to I and L at one control point, in the order of `sky.TABLE_SHAPE`.\n"""\n'
    )
    text = "\n".join([header, 'CONTROL_POINTS = """', *lines, '"""\n'])
    OUTPUT.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    """Render the skies, fit X, Y and Z, print their errors, and write the coefficients."""
    with claim_stdout() as output:
        renders, channels = render_skies(), []
        for channel, name in enumerate("XYZ"):
            channels.append(fit_channel(renders, channel))
            errors = np.abs(residuals(renders, channel, channels[-1])).mean(axis=1)
            result = f"mean error {errors.mean():.3%}, and {errors.max():.3%} in the worst render"
            print(f"{name}: {result}", file=output, flush=True)
        write_table(np.concatenate(channels))


if __name__ == "__main__":
    main()
