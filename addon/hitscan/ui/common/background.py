"""The base operator for jobs that run on worker threads while the user keeps working."""

import contextlib
from typing import Any, Generic, TypeVar

import bpy
from bpy.types import Context

from ...jobs.common.background import BackgroundJob
from .operators import JobOperator

R = TypeVar("R")

_BLOCKING_WAIT_SECONDS = 0.3
"""How long an operator blocks on a new job before it becomes modal and shows progress."""

running_jobs: dict[BackgroundJob[object], str] = {}
"""The background jobs that are running, each with the label of its progress bar."""


def progress_text(job: BackgroundJob[object]) -> str:
    """Return a running job's label and percentage, such as "Baking: 40%"."""
    return f"{running_jobs[job]}: {job.progress:.0%}"


def cancel_all() -> None:
    """Cancel every running background job, and wait for its threads to stop."""
    while running_jobs:
        running_jobs.popitem()[0].close()


class BackgroundOperator(JobOperator, Generic[R]):
    """The base of operators that run a `BackgroundJob` whose result has the type `R`.

    When invoked from the interface, the operator stays modal until the job ends, and Esc cancels
    it. When executed from a script, it blocks until the job ends.
    """

    progress_label = ""
    """The words that stand before the percentage in the progress bar, such as "Baking"."""
    _job: BackgroundJob[R] | None = None

    def start(self, context: Context) -> BackgroundJob[R]:
        """Read the job's input from the scene, start its threads, and return the job."""
        raise NotImplementedError

    def finish(self, context: Context, result: R) -> bool:
        """Report the result of the applied job, and return whether anything was done."""
        raise NotImplementedError

    def run(self, context: Context) -> bool:
        """Wait for the job, starting it if need be, apply it, and return what `finish` returns."""
        job, self._job = self._job or self.start(context), None
        with contextlib.closing(job):
            return self.finish(context, job.apply())

    def advance(self, context: Context) -> set[Any]:
        """Start the job or check on it, and execute the operator once the job has ended.

        Return the operator's status, which is RUNNING_MODAL for as long as the job runs.
        """
        if self._job is None:
            if not self.poll(context):
                return {"CANCELLED"}
            self._job = self.start(context)
            running_jobs[self._job] = self.progress_label
            self._job.wait(0 if self.is_waiting else _BLOCKING_WAIT_SECONDS)
        if self._job not in running_jobs:
            return {"CANCELLED"}
        if not self._job.wait(None if bpy.app.background else 0):
            return self.keep_waiting(context, progress_text(self._job))
        del running_jobs[self._job]
        return self.execute(context)

    def cancel(self, context: Context) -> None:
        if running_jobs.pop(self._job, None) is not None:
            self._job.close()
        super().cancel(context)
