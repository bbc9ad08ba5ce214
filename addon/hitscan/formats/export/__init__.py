"""The parts of an export that all engines share, and in `engines` one module for each engine."""
