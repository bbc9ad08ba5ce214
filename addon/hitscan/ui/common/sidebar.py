"""The sidebar's top-level panels: one for each job, in the order of the work.

No panel or row comes or goes with the selection, or when a job starts. One that does not apply is
greyed out, and text of varying length goes in a note of a fixed height.
"""

COLLIDERS = "HITSCAN_PT_colliders"
PHYSICS = "HITSCAN_PT_physics"
TRACES = "HITSCAN_PT_traces"
CHECKS = "HITSCAN_PT_checks"
LIGHTING = "HITSCAN_PT_lighting"
EXPORT = "HITSCAN_PT_export"
STATUS = "HITSCAN_PT_status"

ORDER = {
    name: place
    for place, name in enumerate((COLLIDERS, PHYSICS, TRACES, CHECKS, LIGHTING, EXPORT, STATUS))
}
"""The `bl_order` of each top-level panel, by its `bl_idname`."""
