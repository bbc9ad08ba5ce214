"""The constraint solver. `substeps.py` holds the driver, and is the place to start reading."""
