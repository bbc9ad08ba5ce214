"""What simulation and export both need: which objects form an asset, and how it moves."""
