"""From a caller's options to the record that a kernel reads."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np

from ... import stock
from ...errors import InputError, nearest_name
from ..colliders.body import Body
from ..colliders.channels import CollisionSettings, Profile
from ..colliders.records import COMPLEX, FALLBACK, SIMPLE
from ..geometry.convex import Box, SweptShape, swept_core
from ..geometry.inputs import Numbers, as_array, as_direction, one_of
from ..runtime.arrays import Array, address_of
from ..runtime.compiler import Kernel
from ..settings import MIN_TRACE_LENGTH
from ..voxels.dda import POLICIES, Policy
from .lines import trace_lines
from .nearest import find_nearest_points
from .records import BLOCK, EACH_SHAPE, IGNORE, OVERLAP, UP_TO_BLOCK, QueryRecord
from .sweeps import sweep_shapes

Bodies: TypeAlias = Body | str | Iterable[Body | str]
Kind: TypeAlias = Literal["ray", "trace", "overlap", "nearest"]

NO_ROTATION = np.array([[1.0, 0.0, 0.0, 0.0]])


class Filters(TypedDict, total=False):
    """What a query sees. Give at most one of the first three; the default is channel Visibility."""

    channel: str | None
    object_types: str | Iterable[str] | None
    profile: str | Profile | None
    ignore: Bodies | None
    """Bodies or names, each with all that is welded into it."""
    only: Bodies | None
    """Bodies or names: their own shapes alone, with nothing that is welded into them."""
    complex: bool
    cull_back_faces: bool | None
    voxel_policy: Policy
    """Whether a line that only touches a cell is blocked by it."""


class Request(NamedTuple):
    """A query as the caller asked for it, but for its filters."""

    kind: Kind
    gather: int
    shape: SweptShape | None = None
    reach: float = 1.0


class Query(NamedTuple):
    """A kernel and its record, with the arrays that the record points to."""

    kernel: Kernel[..., int]
    record: Array
    arrays: tuple[Array, ...]


def _responses(collision: CollisionSettings, kind: Kind, filters: Filters) -> list[int]:
    """The answer of each of the settings' profiles: the lower of the two sides' responses."""
    given = [
        name for name in ("channel", "object_types", "profile") if filters.get(name) is not None
    ]
    if len(given) > 1:
        raise InputError(
            f"a trace goes by channel, object_types or profile, not by {' and '.join(given)}"
        )
    rank, rows = stock.RESPONSES.index, collision.rows
    if (names := filters.get("object_types")) is not None:
        wanted = {collision.object_type(name) for name in _as_collection(names, "object_types")}
        if not wanted:
            raise InputError("object_types is empty: name at least one, such as WorldStatic")
        answers = [BLOCK if row.object_type in wanted else IGNORE for row in rows]
    elif (named := filters.get("profile")) is not None:
        own = collision.profile(named)
        pairs = (
            (row.response_to(own.object_type), own.response_to(row.object_type)) for row in rows
        )
        answers = [min(map(rank, pair)) for pair in pairs]
    elif given or kind != "ray":
        name = filters.get("channel")
        channel = collision.channel(stock.DEFAULT_CHANNEL if name is None else name)
        answers = [rank(row.response_to(channel)) for row in rows]
    else:
        answers = [BLOCK] * len(rows)
    return [
        answer if row.answers_queries else IGNORE for answer, row in zip(answers, rows, strict=True)
    ]


def _as_collection(value: Any, name: str) -> Collection[Any]:
    if isinstance(value, str | Body):
        return [value]
    if not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {value!r}")
    return list(value)


def _find_bodies(wanted: Bodies, name: str, bodies: dict[int, Body]) -> list[Body]:
    """The bodies meant by some bodies and names. One that has been removed means none."""
    listed = _as_collection(wanted, name)
    for each in listed:
        if not isinstance(each, Body | str):
            raise InputError(f"{name} must list bodies or their names, not {each!r}")
    names = {each for each in listed if isinstance(each, str)}
    found = [body for body in bodies.values() if body.name in names] if names else []
    for missing in sorted(names - {body.name for body in found}):
        hint = nearest_name(missing, (body.name for body in bodies.values()))
        raise InputError(f"{name} names '{missing}', but nothing of that name collides{hint}")
    return found + [
        each for each in listed if isinstance(each, Body) and bodies.get(each.id) is each
    ]


def _listed(filters: Filters, bodies: dict[int, Body]) -> set[int]:
    ignore, only = filters.get("ignore"), filters.get("only")
    roots = [] if ignore is None else _find_bodies(ignore, "ignore", bodies)
    ignored = {member.id for root in roots for member in root.members}
    return ignored if only is None else {b.id for b in _find_bodies(only, "only", bodies)} - ignored


def _kernel_for(request: Request, record: Array) -> Kernel[..., int]:
    if request.kind == "nearest":
        return find_nearest_points
    if request.shape is None and request.kind != "overlap":
        return trace_lines
    half, radius = swept_core(request.shape)  # type: ignore[arg-type]
    record["half"], record["radius"], record["is_box"] = (
        half,
        radius,
        isinstance(request.shape, Box),
    )
    is_a_point = max(half) + radius < MIN_TRACE_LENGTH
    return trace_lines if is_a_point and request.kind == "trace" else sweep_shapes


def make_query(
    request: Request,
    filters: Filters,
    collision: CollisionSettings,
    bodies: dict[int, Body],
    match_unreal: bool,
) -> Query:
    """Check a request against a world's settings and bodies, and lay it out for a kernel."""
    for unknown in sorted(filters.keys() - Filters.__annotations__.keys()):
        raise TypeError(
            f"there is no option '{unknown}'{nearest_name(unknown, Filters.__annotations__)}"
        )
    record, gather, is_ray = QueryRecord.zeros(1), request.gather, request.kind == "ray"
    responses = np.array(_responses(collision, request.kind, filters), np.int32)
    if gather == UP_TO_BLOCK and filters.get("object_types") is not None:
        gather = EACH_SHAPE  # nothing stops a trace by object type
    elif gather != UP_TO_BLOCK and not is_ray:
        responses[responses == OVERLAP] = IGNORE  # only a list of hits can show an overlap
    listed = np.array(sorted(_listed(filters, bodies)), np.int32)
    strict, cull = match_unreal and not is_ray, filters.get("cull_back_faces")

    record["gather"], record["is_ray"], record["reach"] = gather, is_ray, request.reach
    record["roles"] = COMPLEX if filters.get("complex") else SIMPLE if strict else SIMPLE | FALLBACK
    record["responses"] = address_of(responses), len(responses)
    record["listed"] = address_of(listed), len(listed)
    record["only_listed"] = filters.get("only") is not None
    record["cull_back_faces"] = strict if cull is None else bool(cull)
    policy = one_of(filters.get("voxel_policy", POLICIES[0]), POLICIES, "voxel policy")
    record["voxel_policy"] = POLICIES.index(policy)
    return Query(_kernel_for(request, record), record, (responses, listed))


def as_rotations(rotation: Numbers, count: int) -> Array:
    """Unit quaternions, of shape (1, 4) or (count, 4)."""
    if rotation is None:
        return NO_ROTATION
    rows = as_array(rotation, "rotation")
    if rows.ndim < 2:
        return as_direction(rows, "rotation (w, x, y, z)", 4)[None]
    if rows.shape != (count, 4):
        raise InputError(f"rotation must have the shape (4,) or ({count}, 4), not {rows.shape}")
    rows = rows.astype(np.float64, order="C")
    sizes = np.hypot.reduce(rows, axis=1)
    for index in np.flatnonzero(~(np.isfinite(sizes) & (sizes > 0)))[:1]:
        raise InputError(f"rotation in row {index} must be finite and not zero")
    unit: Array = rows / sizes[:, None]
    return unit
