"""One module for each command, with the modules that format its results."""
