"""The interface for dropping, playing and baking rigid bodies."""
