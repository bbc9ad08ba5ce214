"""The outcomes of traces as text, as JSON and as CSV."""

from typing import TYPE_CHECKING, Any

from ...formats.hit_table import to_csv
from ..common.tables import format_table, number, vector
from .voxel_results import cell_text

if TYPE_CHECKING:
    from ...core import Hit
    from ...jobs.traces.firing import TraceResult

_POINTS = "location", "impact_point", "normal", "impact_normal", "trace_start", "trace_end"
_MATERIAL = "friction", "restitution", "density", "surface_type"
_COLUMNS = (
    *("trace", "name", "blocking_hit", "object", "component", "initial_overlap"),
    *("time", "distance", "penetration_depth", *_POINTS),
    *("physical_material", *_MATERIAL, "hit_bone_name", "bone_name"),
    *("item", "element_index", "face_index", "triangle_index", "back_face", "mesh_fallback"),
    *("cell", "cell_material"),
)


def _without_hits(outcome: "TraceResult") -> str:
    if outcome.trace.options.mode == "test":
        return "blocked" if outcome.blocked else "clear"
    return "no hit"


def _describe(hit: "Hit") -> str:
    """One hit, less the fields that say nothing new."""
    point = vector(hit.impact_point)
    normal = vector(hit.impact_normal)
    material = hit.physical_material
    depth = (
        f" (began inside, {number(hit.penetration_depth)} m deep)"
        if hit.penetration_depth
        else " (began inside)"
    )
    rows = {
        "object": hit.object + ("" if hit.blocking_hit else " (overlap)"),
        "component": hit.component != hit.object and hit.component,
        "item": hit.item >= 0 and f"{hit.item}",
        "face": hit.face_index >= 0 and f"{hit.face_index}",
        "cell": hit.cell is not None
        and cell_text(hit.cell) + (" (unloaded)" if hit.cell_material < 0 else ""),
        "bone": hit.hit_bone_name,
        "material": material.name != "Default" and material.name,
        "distance": f"{number(hit.distance)} m" + (depth if hit.initial_overlap else ""),
        "location": vector(hit.location) != point and vector(hit.location),
        "point": point,
        "normal": normal + (" (back face)" if hit.back_face else ""),
        "contact normal": vector(hit.normal) != normal and vector(hit.normal),
    }
    return format_table(
        [[caption, value] for caption, value in rows.items() if isinstance(value, str)]
    )


def as_text(outcomes: list["TraceResult"]) -> str:
    """One trace's hits in full, or a row for each hit of many."""
    if len(outcomes) == 1 and not outcomes[0].trace.place:
        return "\n\n".join(map(_describe, outcomes[0].hits)) or _without_hits(outcomes[0])
    rows = [["trace", "result", "object", "distance", "point", "normal"]]
    for index, outcome in enumerate(outcomes):
        name = outcome.trace.name or f"{index}"
        for hit in outcome.hits:
            where = number(hit.distance), vector(hit.impact_point), vector(hit.impact_normal)
            rows.append([name, "block" if hit.blocking_hit else "overlap", hit.object, *where])
        if not outcome.hits:
            rows.append([name, _without_hits(outcome), "", "", "", ""])
    return format_table(rows)


def as_document(outcomes: list["TraceResult"]) -> dict[str, Any]:
    """Every hit, with the number of its trace; and every trace, with whether it is blocked."""
    return {
        "hits": [
            {"trace": index, **hit.as_dict()}
            for index, each in enumerate(outcomes)
            for hit in each.hits
        ],
        "traces": [{"name": each.trace.name, "blocking_hit": each.blocked} for each in outcomes],
    }


def as_csv(outcomes: list["TraceResult"], first: dict[str, str]) -> str:
    """A row for each hit, and one for each trace that has none. Each begins with `first`."""
    rows = []
    for index, outcome in enumerate(outcomes):
        trace = outcome.trace
        bare: dict[str, Any] = dict.fromkeys(_COLUMNS) | {"trace": index, "name": trace.name}
        bare |= {
            "blocking_hit": outcome.blocked,
            "trace_start": [*trace.start],
            "trace_end": [*trace.end],
        }
        for hit in outcome.hits:
            fields = hit.as_dict()
            material = fields["physical_material"]
            rows.append(
                bare
                | fields
                | {"physical_material": material["name"], **{k: material[k] for k in _MATERIAL}}
            )
        if not outcome.hits:
            rows.append(bare if trace.options.mode == "test" else bare | {"time": 1.0})
    return to_csv([first | row for row in rows], [*first, *_COLUMNS], vectors={*_POINTS, "cell"})
