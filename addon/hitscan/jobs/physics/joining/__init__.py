"""Making joints between props: Add Joint, Chain and Glue."""

from . import adding, chaining, gluing, groups
from .props import JointResult

__all__ = ["JointResult", "adding", "chaining", "gluing", "groups"]
