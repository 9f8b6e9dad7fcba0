"""Numba's pipeline, changed so that LLVM works on each kernel once and not in each caller."""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from bayeslcr.kernels.numerics.references import Reference


class _CompactLower(Lower):
    """Tells LLVM not to unroll and duplicate loops. Ours are short, and vectorised by hand."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")
        for argument in self.call_conv.get_arguments(self.function):
            target = getattr(argument.type, "pointee", None)
            if argument.name in self._references(description):
                # No kernel writes to a tuple, so a loop may keep its fields in registers.
                argument.add_attribute("noalias")
                argument.attributes.dereferenceable = self.context.get_abi_sizeof(target)

    @staticmethod
    def _references(description: Any) -> list[str]:
        pairs = zip(description.args, description.argtypes, strict=True)
        return [f"arg.{name}" for name, kind in pairs if isinstance(kind, Reference)]


class _Library(JITCodeLibrary):
    """Code that is optimised only once it is whole."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Unfinished(_Library):
    """Code that is only ever linked into a caller, so it needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Finished(_Library):
    """Code whose callees are made private, so that LLVM may drop the arrays they do not read."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and "bayeslcr" in function.name:
                function.linkage = "internal"
        # LLVM's vectoriser would turn a loop over three classes into slow masked gathers.
        passes, builder = self._codegen._module_pass_manager(opt=2, loop_vectorize=False)
        passes.run(self._final_module, builder)


@register_pass(mutates_CFG=True, analysis_only=False)
class _InnerLowering(NativeLowering):
    _name = "bayeslcr_inner_lowering"
    lowering_class = _CompactLower

    def run_pass(self, state: Any) -> bool:
        state.library = _Unfinished(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        super().run_pass(state)
        handle = object().__sizeof__  # Numba files code under a built-in, which is never called.
        state.targetctx.insert_user_function(handle, state.cr.fndesc, [state.library])
        state.cr = state.cr._replace(cfunc=handle)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _OuterLowering(NativeLowering):
    _name = "bayeslcr_outer_lowering"
    lowering_class = _CompactLower

    def run_pass(self, state: Any) -> bool:
        state.library = _Finished(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().run_pass(state)


class OuterCompiler(CompilerBase):
    """For a function that is run: from Python, or by its address."""

    lowering: type = _OuterLowering

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects that stay alive, so collecting would be wasted."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (self.lowering if step is NativeLowering else step, text)
            for step, text in manager.passes
        ]
        manager.finalize()
        return [manager]


class InnerCompiler(OuterCompiler):
    """For a function that only compiled code calls, by its name."""

    lowering = _InnerLowering
