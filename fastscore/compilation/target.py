"""The CPU for which kernels are built, and how their machine code gets into this process."""

import ctypes
import os

import llvmlite.binding as llvm


def _host_features() -> str:
    features = llvm.get_host_cpu_features()
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features.update({name: False for name in features if name.startswith("avx")})
    return features.flatten()


# Numba's variables are heeded, but read here: a process with a warm cache never imports numba.
_NAMED_CPU = os.environ.get("NUMBA_CPU_NAME")
CPU = _NAMED_CPU or llvm.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if _NAMED_CPU else _host_features())
CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")

ENTRY = "entry"  # the one function that a piece of machine code exports

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


def machine() -> llvm.TargetMachine:
    # The small code model reads a constant in one instruction. Numba's large one takes two.
    # On Windows the JIT loads only ELF, which llvmlite chooses by itself for no other model than numba's.
    target = llvm.Target.from_triple(llvm.get_process_triple() + "-elf" * (os.name == "nt"))
    return target.create_target_machine(CPU, FEATURES, opt=3, reloc="pic", codemodel="small")


def load(code: bytes) -> int:
    """The address of an object file's entry, which stays valid as long as the process lives."""
    # llvmlite's memory manager keeps code and constants together, as the small code model needs.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine(), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # or an exiting interpreter could free the code under a daemon thread
    return address


def is_in_every_process(symbol: str) -> bool:
    """Whether Python or the C library provides `symbol`, as opposed to numba."""
    return hasattr(ctypes.pythonapi, symbol)
