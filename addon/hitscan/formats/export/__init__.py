"""What each engine wants of an exported asset, and how its files are read back."""
