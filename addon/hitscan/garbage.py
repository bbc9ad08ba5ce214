"""Keeping Python's garbage collector out of work that makes many long-lived objects."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def garbage_collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would scan the block's new objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()  # these two make the new objects old, with no scan
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def older_objects_frozen() -> Iterator[None]:
    """Keep the objects that exist now out of the block's collections, which are then short."""
    if gc.get_freeze_count():  # unfreezing would undo someone else's freeze
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
