"""What simulation and export both need: which objects form an asset, how it moves, and
its shapes.
"""
