"""Checking a caller's query options, and turning them into the record that a kernel reads."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np

from ... import stock
from ...errors import InputError, did_you_mean
from ..colliders.body import Body
from ..colliders.channels import CollisionSettings, Profile
from ..colliders.records import COMPLEX, FALLBACK, SIMPLE
from ..geometry.convex import Box, SweptShape, as_rounded_box
from ..geometry.inputs import Numbers, as_array, as_choice, as_direction
from ..runtime.arrays import Array, address_of
from ..runtime.compiler import Kernel
from ..settings import MIN_TRACE_LENGTH
from ..voxels.dda import POLICIES, Policy
from .lines import trace_lines
from .nearest import find_nearest_points
from .records import ALL_SHAPES, BLOCK, IGNORE, OVERLAP, UNTIL_BLOCK, QueryRecord, QueryRecords
from .sweeps import sweep_shapes

BodySelection: TypeAlias = Body | str | Iterable[Body | str]
QueryKind: TypeAlias = Literal["ray", "trace", "overlap", "nearest"]

NO_ROTATION = np.array([[1.0, 0.0, 0.0, 0.0]])


class QueryFilters(TypedDict, total=False):
    """The keyword options that choose what a query can hit.

    Give at most one of `channel`, `object_types` and `profile`. With none, a ray uses no
    channel, and any other query uses the channel Visibility.
    """

    channel: str | None
    object_types: str | Iterable[str] | None
    profile: str | Profile | None
    ignore: BodySelection | None
    """Bodies, or their names, to pass through, each with all that is welded into it."""
    only: BodySelection | None
    """The only bodies, or their names, to hit: their own shapes, and nothing welded into them."""
    complex: bool
    """Whether to hit the bodies' meshes in place of their simple shapes."""
    cull_back_faces: bool | None
    """Whether to pass through the backs of triangles. None follows the world's `match_unreal`."""
    voxel_policy: Policy
    """The rule for whether a line that only touches a voxel is blocked by it."""


class QueryRequest(NamedTuple):
    """What a caller asked of a query, apart from its filters and its coordinates."""

    kind: QueryKind
    mode: int
    """Which hits to collect: `CLOSEST_HIT`, `ANY_HIT` or another of those constants."""
    shape: SweptShape | None = None
    """The shape to sweep or to overlap, or None for a line or a point."""
    t_max: float = 1.0
    """The greatest t: 1 for a trace, and a distance in metres for a ray or a nearest point."""


class PreparedQuery(NamedTuple):
    """A query that is ready to run: a kernel, its record, and the arrays that the record uses."""

    kernel: Kernel[..., int]
    record: QueryRecords
    arrays: tuple[Array, ...]


def _profile_responses(
    collision: CollisionSettings, kind: QueryKind, filters: QueryFilters
) -> list[int]:
    """Return the response of each of `collision.rows` to a query: `IGNORE`, `OVERLAP` or `BLOCK`.

    For a query by profile, that is the weaker of the two profiles' responses to each other.
    """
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
        responses = [BLOCK if row.object_type in wanted else IGNORE for row in rows]
    elif (profile := filters.get("profile")) is not None:
        query_profile = collision.profile(profile)
        pairs = (
            (row.response_to(query_profile.object_type), query_profile.response_to(row.object_type))
            for row in rows
        )
        responses = [min(map(rank, pair)) for pair in pairs]
    elif given or kind != "ray":
        name = filters.get("channel")
        channel = collision.channel(stock.DEFAULT_CHANNEL if name is None else name)
        responses = [rank(row.response_to(channel)) for row in rows]
    else:
        responses = [BLOCK] * len(rows)
    return [
        response if row.answers_queries else IGNORE
        for response, row in zip(responses, rows, strict=True)
    ]


def _as_collection(value: Any, name: str) -> Collection[Any]:
    if isinstance(value, str | Body):
        return [value]
    if not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {value!r}")
    return list(value)


def _find_bodies(wanted: BodySelection, name: str, bodies: dict[int, Body]) -> list[Body]:
    """Return the bodies that `wanted` lists, as bodies or by name.

    A body that has been removed is left out. An unknown name raises `InputError`, which cites the
    option `name`.
    """
    listed = _as_collection(wanted, name)
    for each in listed:
        if not isinstance(each, Body | str):
            raise InputError(f"{name} must list bodies or their names, not {each!r}")
    names = {each for each in listed if isinstance(each, str)}
    found = [body for body in bodies.values() if body.name in names] if names else []
    for missing in sorted(names - {body.name for body in found}):
        hint = did_you_mean(missing, (body.name for body in bodies.values()))
        raise InputError(f"{name} names '{missing}', but nothing of that name collides{hint}")
    return found + [
        each for each in listed if isinstance(each, Body) and bodies.get(each.id) is each
    ]


def _filter_body_ids(filters: QueryFilters, bodies: dict[int, Body]) -> set[int]:
    """Return the ids of the bodies to ignore or, if `only` is given, of the only bodies to hit."""
    ignore, only = filters.get("ignore"), filters.get("only")
    roots = [] if ignore is None else _find_bodies(ignore, "ignore", bodies)
    ignored = {member.id for root in roots for member in root.members}
    return ignored if only is None else {b.id for b in _find_bodies(only, "only", bodies)} - ignored


def _choose_kernel(request: QueryRequest, record: QueryRecords) -> Kernel[..., int]:
    """Return the kernel that answers a request, and write any swept shape into `record`."""
    if request.kind == "nearest":
        return find_nearest_points
    if request.shape is None and request.kind != "overlap":
        return trace_lines
    half_extents, radius = as_rounded_box(request.shape)  # type: ignore[arg-type]
    record["half_extents"] = half_extents
    record["radius"] = radius
    record["is_box"] = isinstance(request.shape, Box)
    is_a_point = max(half_extents) + radius < MIN_TRACE_LENGTH
    return trace_lines if is_a_point and request.kind == "trace" else sweep_shapes


def prepare_query(
    request: QueryRequest,
    filters: QueryFilters,
    collision: CollisionSettings,
    bodies: dict[int, Body],
    match_unreal: bool,
) -> PreparedQuery:
    """Check a request and its filters against a world, and return the query for a kernel to run."""
    for unknown in sorted(filters.keys() - QueryFilters.__annotations__.keys()):
        raise TypeError(
            f"there is no option '{unknown}'{did_you_mean(unknown, QueryFilters.__annotations__)}"
        )
    record, mode, is_ray = QueryRecord.zeros(1), request.mode, request.kind == "ray"
    responses = np.array(_profile_responses(collision, request.kind, filters), np.int32)
    if mode == UNTIL_BLOCK and filters.get("object_types") is not None:
        mode = ALL_SHAPES  # nothing stops a trace by object type
    elif mode != UNTIL_BLOCK and not is_ray:
        responses[responses == OVERLAP] = IGNORE  # only a list of hits can show an overlap
    body_ids = np.array(sorted(_filter_body_ids(filters, bodies)), np.int32)
    is_like_unreal, cull = match_unreal and not is_ray, filters.get("cull_back_faces")

    record["mode"], record["is_ray"], record["t_max"] = mode, is_ray, request.t_max
    record["roles"] = (
        COMPLEX if filters.get("complex") else SIMPLE if is_like_unreal else SIMPLE | FALLBACK
    )
    record["responses"] = address_of(responses), len(responses)
    record["body_ids"] = address_of(body_ids), len(body_ids)
    record["is_allow_list"] = filters.get("only") is not None
    record["cull_back_faces"] = is_like_unreal if cull is None else bool(cull)
    policy = as_choice(filters.get("voxel_policy", POLICIES[0]), POLICIES, "voxel policy")
    record["voxel_policy"] = POLICIES.index(policy)
    return PreparedQuery(_choose_kernel(request, record), record, (responses, body_ids))


def as_rotations(rotation: Numbers, count: int) -> Array:
    """Return `rotation` as unit quaternions, of shape (1, 4) or (count, 4). None is identity."""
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
