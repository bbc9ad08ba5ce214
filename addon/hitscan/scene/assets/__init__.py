"""What simulation and export both need: an asset's objects, its motion and its shapes."""
