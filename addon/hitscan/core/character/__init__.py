"""The player's capsule and limits, and the character controller that moves it through a world."""
