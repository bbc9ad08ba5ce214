"""Reports on checked files: HTML for people, and JUnit XML or JSON for build servers."""
