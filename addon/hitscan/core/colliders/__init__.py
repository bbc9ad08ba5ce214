"""Bodies and their placed shapes, as flat arrays under the top level of the tree."""
