"""A kernel's cache key changes with every edit that could change its machine code."""

import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest
from numba.core import bytecode, dispatcher

import hitscan.core.lighting  # noqa: F401 (its kernels are known only once it is imported)
from hitscan.core.runtime import compiler
from hitscan.core.runtime.cache_key import cache_key

pytestmark = pytest.mark.compiler


def globals_reached(function, found):
    """What Numba's own reading of the bytecode finds, by module and name, through all helpers."""
    code = bytecode.ByteCode(bytecode.FunctionIdentity.from_function(function))
    for name, value in code.get_used_globals().items():
        if name in function.__globals__ and (function.__module__, name) not in found:
            found[function.__module__, name] = value
            if isinstance(value, dispatcher.Dispatcher):
                globals_reached(value.py_func, found)
    return found


@pytest.mark.parametrize(
    "kernel", compiler.kernels_of(compiler.EVERYTHING), ids=lambda each: each._function.__name__
)
def test_no_edit_to_a_helper_or_a_constant_is_missed(kernel):
    before, missed = cache_key(kernel._function, ()).digest, []
    for (module, name), value in globals_reached(kernel._function, {}).items():
        with pytest.MonkeyPatch.context() as patch:
            if isinstance(value, dispatcher.Dispatcher):
                code = value.py_func.__code__
                edited = code.replace(co_consts=(*code.co_consts, 1))
                patch.setattr(value.py_func, "__code__", edited)
            else:
                patch.setattr(sys.modules[module], name, "something else")
            if cache_key(kernel._function, ()).digest == before:
                missed.append(f"{module}.{name}")
    assert missed == []
    assert cache_key(kernel._function, ()).digest == before


SAMPLE = textwrap.dedent('''
    from typing import NamedTuple
    import numpy as np
    from hitscan.core.runtime.compiler import Kernel, inline, subroutine
    from hitscan.core.runtime.memory import span_reader, stack_array
    from hitscan.core.runtime.records import Int32, Record, RecordArray

    class Inner(Record):
        low: Int32
        high: Int32

    class Row(Record):
        inner: Inner
        size: float

    class Given(NamedTuple):
        first: float
        second: float

    class Made(NamedTuple):
        left: float
        right: float = 0.5

    TABLE = np.arange(5000.0)
    LIMITS = (1, (2.0, 3))
    UNUSED = 7
    new_stack = stack_array(np.int16, 64)
    read = span_reader(np.float32)

    def scaler(factor):
        @inline
        def scale(x):
            return factor * x
        return scale

    twice, thrice = scaler(2), scaler(3)

    @subroutine
    def deepest(x, offset=1.5):
        """Words."""
        return x + offset + TABLE[2500] + LIMITS[1][0] + settings.GAP + 0.25

    @inline
    def helper(x):
        return Made(deepest(twice(x) - thrice(x))).left + len(new_stack()) + read(x)[0]

    def work(rows: RecordArray[Row], given: Given) -> None:
        rows[0].size = helper(given.first)

    kernel = Kernel(work, "sample")
''')


def file_name(source, gap=0.1, module="hitscan.core.one.sample"):
    settings = ModuleType("hitscan.core.sample_settings")
    settings.GAP = gap
    names = {"__name__": module, "settings": settings}
    exec(source, names)
    return names["kernel"]._file._name


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.25", "0.26"),
        ("x + offset", "x - offset"),
        ("offset=1.5", "offset=2.5"),
        ("@subroutine", "@inline"),
        ("(2.0, 3)", "(2, 3)"),
        ("np.arange(5000.0)", "np.arange(5000.0); TABLE[2500] = 0"),
        ("np.arange(5000.0)", "np.arange(5000.0).view(np.int64)"),
        ("np.int16, 64", "np.int16, 65"),
        ("np.int16, 64", "np.uint16, 64"),
        ("span_reader(np.float32)", "span_reader(np.int32)"),
        ("scaler(3)", "scaler(4)"),
        ("twice(x) - thrice(x)", "thrice(x) - twice(x)"),
        ("low: Int32\n    high", "high: Int32\n    low"),
        ("size: float", "size: int"),
        ("first: float\n    second", "second: float\n    first"),
        ("left: float\n    right", "right: float\n    left"),
        ("= 0.5", "= 0.75"),
    ],
)
def test_each_kind_of_edit_changes_the_key(old, new):
    assert old in SAMPLE
    assert file_name(SAMPLE.replace(old, new)) != file_name(SAMPLE)


def test_a_constant_that_is_read_through_its_module_counts():
    assert file_name(SAMPLE, gap=np.nextafter(0.1, 1).item()) != file_name(SAMPLE)


def test_files_of_one_name_in_two_folders_do_not_share_a_kernel():
    assert file_name(SAMPLE).startswith("one.sample.work.")
    assert file_name(SAMPLE, module="hitscan.core.two.sample").startswith("two.sample.work.")


@pytest.mark.parametrize(
    ("old", "new"),
    [("Words.", "Other words."), ("UNUSED = 7", "UNUSED = 8"), ("@sub", "# a note\n@sub")],
)
def test_an_edit_that_no_machine_code_shows_keeps_the_key(old, new):
    edited = SAMPLE.replace(old, new)
    assert edited != SAMPLE
    assert file_name(edited) == file_name(SAMPLE)
