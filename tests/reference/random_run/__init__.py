"""A seeded artist who presses every button, edits, undoes, saves and reloads, in any order."""
