"""Base classes and helpers that the operators, panels and overlays of all features share."""
