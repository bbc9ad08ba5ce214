"""The collision channels and profiles that a scene stores."""
