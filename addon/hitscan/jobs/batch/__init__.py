"""Running one command on many files, each in a process of its own. `runner.py` outlines the steps.

Only `child` loads Blender and the core, and only `cluster` loads Dask.
"""
