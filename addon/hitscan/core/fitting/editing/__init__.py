"""Editing shapes as an artist does: resizing, merging, splitting and changing their kind."""
