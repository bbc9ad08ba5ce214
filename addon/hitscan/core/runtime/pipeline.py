"""How a kernel and its helpers become machine code: in a few passes, and as one program.

Numba's own pipeline optimizes each function with all that it calls and then generates its machine
code, so a helper ten calls deep is compiled ten times. Here a helper stays a fragment of LLVM code.
A kernel links the fragments that it reaches, and is optimized once.
"""

from typing import Any

from llvmlite.binding import Linkage, create_new_function_pass_manager
from numba.core import codegen, compiler, ir_utils, ssa, targetconfig, typed_passes, untyped_passes

from .inference import remembering
from .lowering import Lowering


def _to_static_single_assignment(state: Any) -> None:
    """Rewrite a function so that each variable is assigned once, and so has one type."""
    state.func_ir = ssa.reconstruct_ssa(state.func_ir)
    state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)


def _strip_phi_nodes(state: Any) -> None:
    """Replace the phi nodes of a typed function by assignments, which lowering needs."""
    state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)


_PASSES = (
    untyped_passes.TranslateByteCode().run_pass,
    untyped_passes.FixupArgs().run_pass,
    untyped_passes.IRProcessing().run_pass,
    untyped_passes.GenericRewrites().run_pass,
    _to_static_single_assignment,
    typed_passes.NopythonTypeInference().run_pass,
    _strip_phi_nodes,
    Lowering().run_pass,
    typed_passes.NoPythonBackend().run_pass,
)
"""The passes that are run.

Numba's others serve closures, array expressions and reference counts, which kernels do not have.
"""


class _Code(codegen.JITCodeLibrary):
    """A library of LLVM code whose functions are only tidied: variables go into registers."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = create_new_function_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)


class _Fragment(_Code):
    """The LLVM code of one helper, which never becomes machine code on its own."""

    def finalize(self) -> None:
        self._finalized = True


class _Program(_Code):
    """The LLVM code of a kernel, linked with all that it calls and optimized as a whole."""

    def _reached(self) -> list[Any]:
        """Return the libraries to link: all fragments first, then those of Numba's that
        they call.
        """
        found, waiting = {}, list(self._linking_libraries)
        while waiting:
            if (library := waiting.pop()) not in found:
                found[library] = isinstance(library, _Fragment)
                waiting += library._linking_libraries if found[library] else []
        return sorted(found, key=found.__getitem__, reverse=True)

    def _definitions(self) -> list[Any]:
        """Return the functions and global variables that the linked module defines."""
        values = *self._final_module.functions, *self._final_module.global_variables
        return [value for value in values if not value.is_declaration]

    def finalize(self) -> None:
        """Link, optimize and generate the machine code.

        All kernels in a process share one table of symbols, in which even a local symbol can stand
        in for another kernel's weak one of the same name. LLVM may have changed that local copy's
        arguments. So everything but the entry points is made private, which has no symbol at all.
        """
        module = self._final_module
        exported = {Linkage.external, Linkage.common}
        entry_points = {value.name for value in self._definitions() if value.linkage in exported}
        for library in self._reached():
            is_fragment = isinstance(library, _Fragment)
            code = library._final_module if is_fragment else library._get_module_for_linking()
            module.link_in(code, preserve=True)
        for value in self._definitions():
            if value.name not in entry_points:
                value.linkage = Linkage.private
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        module.verify()
        self._finalize_final_module()


class ProgramPipeline(compiler.CompilerBase):
    """The Numba pipeline that compiles a kernel to machine code."""

    _output: type[_Code] = _Program

    def _compile_core(self) -> Any:
        """Run the passes, and return Numba's compile result."""
        state = self.state
        state.flags.no_compile = self._output is _Fragment
        state.typingctx = state.targetctx.typing_context = remembering(state.typingctx)
        state.library = self._output(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        with targetconfig.ConfigStack().enter(state.flags.copy()):
            for run_pass in _PASSES:
                run_pass(state)
        return state.cr


class FragmentPipeline(ProgramPipeline):
    """The Numba pipeline that compiles a helper to a fragment of LLVM code."""

    _output = _Fragment
