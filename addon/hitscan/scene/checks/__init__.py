"""What the checks read from a scene besides its `World`, and the settings that they store in it."""
