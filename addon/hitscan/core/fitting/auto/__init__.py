"""Auto: a small compound of primitives and hulls for any mesh. `fit.py` has the outline."""
