"""A seeded monkey test that runs operators, edits, undoes, saves and reloads in random order."""
