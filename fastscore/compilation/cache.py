"""The disk cache of machine code: never stale, and never the cause of a failure.

Numba's own cache misses edits to a callee, trusts damaged files, and keeps an index that concurrent
processes can corrupt. Here an entry is one checksummed file, renamed into place, whose name covers
all that the machine code depends on.
"""

import contextlib
import gc
import hashlib
import os
import sys
from collections.abc import Callable
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import llvmlite

from fastscore.compilation import target
from fastscore.compilation.lock import lock
from fastscore.system.atomic import replacing

# The layers that hold compiled code. Each can call only itself and those before it.
_LAYERS = ("compilation", "columns", "special", "families", "scoring", "summaries", "stats", "modelling")
_CHECKSUM_BYTES = 32


class Built(NamedTuple):
    code: bytes  # an object file
    stands_alone: bool  # it would run in another process too


def _sources(folder: Traversable) -> bytes:
    entries = sorted(folder.iterdir(), key=lambda entry: entry.name) if folder.is_dir() else []
    return b"".join(
        entry.name.encode() + entry.read_bytes() if entry.name.endswith(".py") else _sources(entry)
        for entry in entries
        if entry.name != "__pycache__"
    )


def _layer_digests() -> dict[str, str]:
    digests, running = {}, hashlib.sha256()
    for layer in _LAYERS:
        running.update(_sources(resources.files("fastscore") / layer))
        digests[f"fastscore.{layer}."] = running.hexdigest()
    return digests


# Taken at import, so that a later edit cannot file this process's code under the new source's name.
_DIGESTS = _layer_digests()


def source_digest(module: str) -> str | None:
    """A digest of all source that compiled code in `module` can reach; None if that is unknown."""
    return next((digest for layer, digest in _DIGESTS.items() if module.startswith(layer)), None)


def _path(name: str, variant: str, digest: str) -> Path:
    settings = (target.CPU, target.FEATURES, target.CHECKS_BOUNDS)
    versions = (llvmlite.__version__, sys.implementation.cache_tag)
    key = hashlib.sha256(repr((variant, digest, settings, versions)).encode()).hexdigest()
    folder = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(folder, "fastscore", f"{name}-{key[:32]}.kernel")


def _read(path: Path) -> bytes | None:
    stored = path.read_bytes()
    checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as handle:
        handle.write(hashlib.sha256(code).digest() + code)


def _compile(build: Callable[[], Built]) -> Built:
    was_enabled = gc.isenabled()
    gc.disable()  # the compiler makes many lasting objects, which each collection would search again
    try:
        return build()
    finally:
        if was_enabled:
            gc.enable()


# CPython maps and unmaps a chunk of its frame stack whenever calls cross a chunk's end, which numba's deep
# recursion does some 10,000 times. A frame of 512 KB gets a chunk of twice that, with room for all the rest.
_compile.__code__ = _compile.__code__.replace(co_stacksize=1 << 16)


def address_of(name: str, variant: str, digest: str | None, build: Callable[[], Built]) -> int:
    """Load a function from the cache, or else `build` it. Without a `digest` of its source it is not kept."""
    # No home folder, or a read-only or full disk, only costs each process a compilation.
    unusable = contextlib.suppress(OSError, RuntimeError)
    with lock:
        code = None
        with unusable:
            code = _read(_path(name, variant, digest)) if digest else None
        if code is None:
            code, stands_alone = _compile(build)
            with unusable:
                if digest and stands_alone:
                    _write(_path(name, variant, digest), code)
        return target.load(code)
