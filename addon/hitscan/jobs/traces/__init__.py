"""Firing traces, from plain values or from the trace objects of a scene."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import features, firing, placing, trace_objects
else:
    __getattr__ = submodule_importer(__name__)

__all__ = ["features", "firing", "placing", "trace_objects"]
