"""The defaults and limits that the interface shows, and so needs before the core is loaded."""

DEFAULT_SHAPES, MAX_SHAPES = 16, 256
"""For one mesh. The time that Auto takes grows with the square of this budget."""

DEFAULT_VERTICES, FEWEST_CORNERS = 64, 4
"""Of one hull. The default is what PhysX takes on a GPU; a barrel of 32 is visibly lumpy."""

MAX_PARTS = 1000
"""Loose parts of one prop that can each be given shapes of their own."""

DEFAULT_CELL_SIZE = 0.25
"""Metres, of a voxel."""
