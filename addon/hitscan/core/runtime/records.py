"""Records: the C-like structs that kernels read and write, each declared once as a class.

    class Plane(Record):
        normal: Double3
        offset: float

The annotations give NumPy the layout, as `Plane.dtype`, and give mypy the fields. A field is a
`bool`, an `int` or a `float` (both of 64 bits), one of the aliases below, another record, or
`Annotated[Array, element type, *shape]`. A kernel reads `planes[i].offset`, and Python reads the
whole column as `planes["offset"]`. mypy checks the field's name in both.
"""

import inspect
import typing
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np

from .arrays import Array

Int8: TypeAlias = Annotated[int, np.int8]
UInt8: TypeAlias = Annotated[int, np.uint8]
Int16: TypeAlias = Annotated[int, np.int16]
Int32: TypeAlias = Annotated[int, np.int32]
Float32: TypeAlias = Annotated[float, np.float32]
Int3: TypeAlias = Annotated[Array, np.int32, 3]
Float3: TypeAlias = Annotated[Array, np.float32, 3]
Double3: TypeAlias = Annotated[Array, np.float64, 3]
Double4: TypeAlias = Annotated[Array, np.float64, 4]
Double3x3: TypeAlias = Annotated[Array, np.float64, 3, 3]
Double3x4: TypeAlias = Annotated[Array, np.float64, 3, 4]
Double4x4: TypeAlias = Annotated[Array, np.float64, 4, 4]

R = TypeVar("R", bound="Record")


def _field_dtype(annotation: Any) -> np.dtype[Any]:
    """Return the NumPy type of a record's field from the field's annotation."""
    if typing.get_origin(annotation) is Annotated:
        _, element, *shape = typing.get_args(annotation)
        return np.dtype((element, tuple(shape)))
    plain = {int: np.int64, float: np.float64, bool: np.bool_}
    return np.dtype(plain.get(annotation) or annotation.dtype)


class Record:
    """The base of every record. Its fields lie in the order declared, aligned as in C."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = inspect.get_annotations(cls).items()
        cls.dtype = np.dtype([(name, _field_dtype(each)) for name, each in fields], align=True)

    if typing.TYPE_CHECKING:  # outside a kernel, one record is indexed by a field's name

        def __getitem__(self, field: str) -> Any: ...
        def __setitem__(self, field: str, value: Any) -> None: ...

    @classmethod
    def zeros(cls, count: int | tuple[int, ...]) -> "RecordArray[Self]":
        """Return a new array of `count` records in which every field is zero."""
        return cast("RecordArray[Self]", np.zeros(count, cls.dtype))

    @classmethod
    def empty(cls, count: int) -> "RecordArray[Self]":
        """Return a new array of `count` records that are not initialized."""
        return cast("RecordArray[Self]", np.empty(count, cls.dtype))

    @classmethod
    def array(cls, values: Any) -> "RecordArray[Self]":
        """Return `values` as an array of this record, without a copy if it is one already."""
        return cast("RecordArray[Self]", np.asarray(values, cls.dtype))


if typing.TYPE_CHECKING:

    class RecordArray(np.ndarray[Any, np.dtype[Any]], Generic[R]):
        """A NumPy array of records. An index gives one record.

        The mypy plugin in `scripts/support` types the other keys: a field's name gives that
        column, and a slice or an index array gives a `RecordArray` again.
        """

        def __getitem__(self, key: Any) -> R: ...  # type: ignore[override]
        def __iter__(self) -> Iterator[R]: ...  # type: ignore[override]
else:

    class RecordArray(Generic[R]):
        """The annotation of a flat, contiguous array of records. Its value is a plain ndarray."""
