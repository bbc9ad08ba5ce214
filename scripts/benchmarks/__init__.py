"""Benchmarks that time Hitscan beside peer libraries in one run, and check its answers."""
