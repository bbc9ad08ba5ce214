"""Reports on checked files, for people and for build servers."""
