"""What each kernel's machine code defines and needs, on this processor and on Apple's."""

import re

import llvmlite.binding as llvm
import pytest

import hitscan.core.lighting  # noqa: F401
from hitscan.core.runtime.compiler import EVERYTHING, kernels_of

pytestmark = pytest.mark.compiler

C_LIBRARY = {
    *("memcpy", "memmove", "memset", "bzero"),
    *("acos", "asin", "atan2", "cos", "sin", "tan", "exp", "exp2", "log", "log2", "pow", "fmod"),
    *("cbrt", "hypot", "nextafter", "__sincos_stret", "sched_yield"),
}
"""Functions that macOS's libSystem exports."""

each_kernel = pytest.mark.parametrize("kernel", kernels_of(EVERYTHING), ids=lambda k: k.title)


def optimized_module(kernel):
    [compiled] = kernel._dispatcher.overloads.values()
    return compiled.library._get_module_for_linking().clone()


@each_kernel
def test_a_kernel_has_no_symbol_to_which_another_could_bind(kernel):
    module = optimized_module(kernel)
    defined = *module.functions, *module.global_variables
    symbols = [
        each.name
        for each in defined
        if not each.is_declaration and each.linkage != llvm.Linkage.private
    ]
    assert len(symbols) == 3  # the function, its wrapper for Python, and Numba's environment
    assert all(kernel._function.__name__ in name for name in symbols)


@pytest.fixture(scope="module")
def apple_m1():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("arm64-apple-macosx14.0.0")
    return target.create_target_machine(cpu="apple-m1", opt=3)


@each_kernel
def test_a_kernel_lowers_to_arm64_and_calls_only_what_macos_has(kernel, apple_m1):
    # Only an x86 processor is given this hint, so it is not in what a Mac compiles.
    text = str(optimized_module(kernel)).replace("llvm.x86.sse2.pause", "llvm.donothing")
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = apple_m1.triple, str(apple_m1.target_data)
    assembly = apple_m1.emit_assembly(module)
    assert re.search(r"^\tret\b", assembly, re.MULTILINE)
    assert "x29" in assembly or "x30" in assembly  # arm64's frame pointer and link register
    called = set(re.findall(r"^\tbl?\t_(\w+)$", assembly, re.MULTILINE))
    outside = {name for name in called if not re.match(r"_?Py|numba_|_?ZN", name)}
    assert outside <= C_LIBRARY
