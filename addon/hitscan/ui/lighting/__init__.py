"""The interface for lighting bakes and their previews."""
