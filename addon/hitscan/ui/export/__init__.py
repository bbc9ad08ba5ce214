"""The interface for exporting assets to an engine."""
