"""The interface for collision channels, profiles and responses."""
