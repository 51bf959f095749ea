"""The disk cache of compiled kernels: never stale, and never the cause of a failure.

Numba's own cache misses edits to a callee, trusts damaged files, and keeps an index that concurrent
processes can corrupt. Here an entry is one checksummed file, renamed into place, whose name covers
all that the machine code depends on.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

# The layers that hold compiled code. Each can call only itself and those before it.
_LAYERS = ("compilation", "special", "families", "scoring", "summaries", "stats", "modelling")
_CHECKSUM_BYTES = 32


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


class DiskCache(caching.NullCache):
    """Keeps one kernel's machine code, behind the interface of numba's dispatcher."""

    def __init__(self, name: str, digest: str) -> None:
        self._name, self._digest = name, digest

    def _path(self, codegen: Any) -> Path:
        settings = (numba.config.BOUNDSCHECK, repr(numba.config.OPT), codegen.magic_tuple())
        versions = (numba.__version__, llvmlite.__version__, sys.implementation.cache_tag)
        key = hashlib.sha256(repr((self._digest, settings, versions)).encode()).hexdigest()
        folder = Path(numba.config.CACHE_DIR or user_cache_dir(), "fastscore")
        return folder / f"{self._name}-{key[:24]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        # All that finished code needs. Numba's own cache loads the whole compiler here, for 0.4 s.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        payload = serialize.dumps(result._reduce())
        path = self._path(result.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            os.replace(draft, path)
        except OSError:  # a read-only or full disk only costs the next process a compilation
            with contextlib.suppress(OSError):
                draft.unlink()
