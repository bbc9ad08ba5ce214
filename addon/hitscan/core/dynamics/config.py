"""The settings of a world's rigid body simulation."""

from dataclasses import dataclass

from ..geometry.inputs import as_count, as_non_negative
from ..settings import MAX_SOLVER_ITERATIONS


@dataclass(frozen=True)
class PhysicsConfig:
    """The settings of rigid body simulation: its substeps, its sleeping and its fall limit."""

    solver_iterations: int = 4
    """The number of solver substeps in each 1/60 s. More make contacts stiffer."""
    sleep_speed: float = 0.01
    """The speed, in m/s, below which a body's fastest point must stay for the body to sleep."""
    sleep_time: float = 0.5
    """The seconds for which all bodies of an island must be under `sleep_speed` before it
    sleeps.
    """
    fall_limit: float = 1000.0
    """The depth in metres at which a falling body is stopped.

    It is measured from the lowest point of all that is not dynamic, or else from the origin.
    """

    def __post_init__(self) -> None:
        count = as_count(self.solver_iterations, "solver_iterations", 1, MAX_SOLVER_ITERATIONS)
        object.__setattr__(self, "solver_iterations", count)
        for name in ("sleep_speed", "sleep_time", "fall_limit"):
            object.__setattr__(
                self, name, as_non_negative(getattr(self, name), name, unlimited=True)
            )
