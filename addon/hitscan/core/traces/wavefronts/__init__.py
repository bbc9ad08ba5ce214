"""Large batches of lines, traced many at a time. `tracing.py` outlines the method."""
