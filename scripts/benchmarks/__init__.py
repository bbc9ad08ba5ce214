"""Hitscan beside its peers, in one run. Each benchmark checks its own answers."""
