"""Planning a ragdoll from a skeleton and its hitboxes. `planning.py` outlines the method."""
