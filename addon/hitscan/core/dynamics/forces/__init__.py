"""Forces on many bodies at once: those that a caller applies, and those of force fields."""
