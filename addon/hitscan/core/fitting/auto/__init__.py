"""The Auto fit: a fast approximate convex decomposition into primitives and hulls. See `fit.py`."""
