"""Trees of boxes, eight to a node: building, refitting, walking, and the mesh that owns one."""
