"""The disk cache of compiled kernels.

Numba's own does not notice an edit in a callee's file, and two processes that fill it at once can
give two signatures the same file. Here a file's name is a hash of all that its content depends on.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


@functools.cache
def _package_hash() -> str:
    settings = numba.__version__, numba.config.BOUNDSCHECK, int(numba.config.OPT)
    digest = hashlib.sha256(str(settings).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def announce_compiling() -> None:
    """Say, once a process, why this call is slow."""
    logging.getLogger("fasttree").warning(
        "fasttree: compiling kernels for this machine, which takes some seconds the first time."
    )


class _HashedFiles:
    def __init__(self, folder: str, name: str) -> None:
        self._folder = Path(folder)
        self._name = name

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(f"{_package_hash()} {key}".encode()).hexdigest()
        return self._folder / f"{self._name}.{digest[:32]}.nbc"

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except OSError:
            return None

    def save(self, key: Any, compiled: Any) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        with contextlib.suppress(OSError):  # a full disk must not fail a fit
            draft.write_bytes(dumps(compiled))
            os.replace(draft, self._path(key))
        draft.unlink(missing_ok=True)


class PackageCache(FunctionCache):
    """Raises RuntimeError where Numba finds no folder to write to."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _HashedFiles(self.cache_path, self._impl.filename_base)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which machine code has no need of.
        return self._load_overload(signature, context)
