"""The child objects that stand for a prop's simple shapes, and how they are stored."""
