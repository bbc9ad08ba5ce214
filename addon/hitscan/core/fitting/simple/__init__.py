"""Auto at the detail Simple, which makes the few primitives that an artist would."""
