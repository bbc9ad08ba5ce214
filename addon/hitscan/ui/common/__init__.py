"""What all operators, panels and overlays share."""
