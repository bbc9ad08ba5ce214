"""Fitting, adopting, adding, editing, drawing, joining and removing colliders."""

from typing import TYPE_CHECKING

from ..common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import adding, conversion, copying, display, editing, features, joining, resizing
else:
    __getattr__ = submodule_importer(__name__)

__all__ = [
    "adding",
    "conversion",
    "copying",
    "display",
    "editing",
    "features",
    "joining",
    "resizing",
]
