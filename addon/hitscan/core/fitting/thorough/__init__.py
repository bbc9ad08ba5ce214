"""The Thorough fit: approximate convex decomposition by the CoACD library."""
