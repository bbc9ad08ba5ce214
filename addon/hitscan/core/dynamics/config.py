"""A world's settings for its rigid bodies."""

from dataclasses import dataclass

from ..geometry.inputs import as_count, as_size
from ..settings import MAX_SOLVER_ITERATIONS


@dataclass(frozen=True)
class PhysicsConfig:
    """How finely bodies are simulated, and when they are left alone."""

    solver_iterations: int = 4
    """The substeps in each 1/60 s. Each is a pass over the contacts, from fresh velocities."""
    sleep_speed: float = 0.01
    """In m/s, of a body's fastest point."""
    sleep_time: float = 0.5
    """The seconds for which every body of an island must be slower than that."""
    fall_limit: float = 1000.0
    """A body is stopped this many metres below all that is not dynamic, or else the origin."""

    def __post_init__(self) -> None:
        count = as_count(self.solver_iterations, "solver_iterations", 1, MAX_SOLVER_ITERATIONS)
        object.__setattr__(self, "solver_iterations", count)
        for name in ("sleep_speed", "sleep_time", "fall_limit"):
            object.__setattr__(self, name, as_size(getattr(self, name), name, unlimited=True))
