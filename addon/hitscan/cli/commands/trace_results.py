"""The results of traces as text, as JSON and as CSV."""

from typing import TYPE_CHECKING, Any

from ...formats.hit_table import to_csv
from ..common.tables import format_number, format_table, format_vector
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


def _without_hits(result: "TraceResult") -> str:
    """Return the word for a result that has no hits: "blocked", "clear" or "no hit"."""
    if result.trace.options.mode == "test":
        return "blocked" if result.blocked else "clear"
    return "no hit"


def _describe(hit: "Hit") -> str:
    """Return a table of one hit's fields, without those that say nothing new."""
    point = format_vector(hit.impact_point)
    normal = format_vector(hit.impact_normal)
    material = hit.physical_material
    depth = (
        f" (began inside, {format_number(hit.penetration_depth)} m deep)"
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
        "distance": f"{format_number(hit.distance)} m" + (depth if hit.initial_overlap else ""),
        "location": format_vector(hit.location) != point and format_vector(hit.location),
        "point": point,
        "normal": normal + (" (back face)" if hit.back_face else ""),
        "contact normal": format_vector(hit.normal) != normal and format_vector(hit.normal),
    }
    return format_table(
        [[caption, value] for caption, value in rows.items() if isinstance(value, str)]
    )


def as_text(results: list["TraceResult"]) -> str:
    """Return a single trace's hits in full, or for many traces a table with a row per hit."""
    if len(results) == 1 and not results[0].trace.source:
        return "\n\n".join(map(_describe, results[0].hits)) or _without_hits(results[0])
    rows = [["trace", "result", "object", "distance", "point", "normal"]]
    for index, result in enumerate(results):
        name = result.trace.name or f"{index}"
        for hit in result.hits:
            where = (
                format_number(hit.distance),
                format_vector(hit.impact_point),
                format_vector(hit.impact_normal),
            )
            rows.append([name, "block" if hit.blocking_hit else "overlap", hit.object, *where])
        if not result.hits:
            rows.append([name, _without_hits(result), "", "", "", ""])
    return format_table(rows)


def as_document(results: list["TraceResult"]) -> dict[str, Any]:
    """Return JSON data: every hit with its trace's index, and whether each trace is blocked."""
    return {
        "hits": [
            {"trace": index, **hit.as_dict()}
            for index, each in enumerate(results)
            for hit in each.hits
        ],
        "traces": [{"name": each.trace.name, "blocking_hit": each.blocked} for each in results],
    }


def as_csv(results: list["TraceResult"], leading: dict[str, str]) -> str:
    """Return CSV with a row for each hit, and one for each trace that has none.

    Each row begins with the columns in `leading`.
    """
    rows = []
    for index, result in enumerate(results):
        trace = result.trace
        bare: dict[str, Any] = dict.fromkeys(_COLUMNS) | {"trace": index, "name": trace.name}
        bare |= {
            "blocking_hit": result.blocked,
            "trace_start": [*trace.start],
            "trace_end": [*trace.end],
        }
        for hit in result.hits:
            fields = hit.as_dict()
            material = fields["physical_material"]
            rows.append(
                bare
                | fields
                | {"physical_material": material["name"], **{k: material[k] for k in _MATERIAL}}
            )
        if not result.hits:
            rows.append(bare if trace.options.mode == "test" else bare | {"time": 1.0})
    return to_csv(
        [leading | row for row in rows], [*leading, *_COLUMNS], vectors={*_POINTS, "cell"}
    )
