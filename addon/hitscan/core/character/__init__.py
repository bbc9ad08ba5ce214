"""The player: a capsule, and the limits of what it can walk over."""
