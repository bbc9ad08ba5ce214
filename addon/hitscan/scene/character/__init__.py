"""The scene's player, and the routes that were played with it."""
