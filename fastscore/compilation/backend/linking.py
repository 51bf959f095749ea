"""Link IR, optimise it once as a whole, and turn it into an object file."""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from fastscore.compilation import target
from fastscore.compilation.cache import Built


class Library(JITCodeLibrary):
    """One function's IR. Numba would link its callees into it, optimise it and give it machine code."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


def _reached(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """The libraries that `library` calls, directly or not. Numba's own already hold their callees."""
    for callee in library._linking_libraries if isinstance(library, Library) else ():
        if callee not in found:
            found[callee] = None
            _reached(callee, found)
    return found


def new_module() -> ir.Module:
    return cpu_target.target_context.create_module("fastscore")


@global_compiler_lock
def optimised(entry: ir.Module, callees: Iterable[Library] = ()) -> llvm.ModuleRef:
    """The module that defines `target.ENTRY`, with all that it calls."""
    library = Library(cpu_target.target_context.codegen(), entry.name)
    library.add_ir_module(entry)
    for callee in callees:
        library.add_linking_library(callee)
    module = library._final_module
    for callee in _reached(library, {}):
        is_ours = isinstance(callee, Library)
        module.link_in(callee._final_module if is_ours else callee._get_module_for_linking(), preserve=True)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != target.ENTRY:
            symbol.linkage = llvm.Linkage.internal
    passes = llvm.create_pass_builder(target.machine(), llvm.PipelineTuningOptions(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return module


def built(module: llvm.ModuleRef) -> Built:
    symbols = [*module.functions, *module.global_variables]
    imported = [one.name for one in symbols if one.is_declaration and not one.name.startswith("llvm.")]
    holds_addresses = any(one.name.startswith("numba.dynamic.globals") for one in symbols)
    stands_alone = not holds_addresses and all(map(target.is_in_every_process, imported))
    return Built(target.machine().emit_object(module), stands_alone)
