"""Whether collision does what it should."""
