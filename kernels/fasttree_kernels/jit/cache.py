"""The disk cache of compiled kernels.

Numba's own does not notice an edit in a callee's file, trusts damaged files, and ignores a folder
that it cannot write to. Here an entry is a checksum and a pickle, in a file named
`<module>.<hash of the sources>.<hash of the kernel, its signature and the settings>.nbc`.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, config
from numba.core.serialize import dumps

from fasttree_kernels.jit.machine_code import Program

_PACKAGE = Path(__file__).parents[1]
# Parsing the modules would add a tenth of a second to every start.
_IMPORT = re.compile(r"\n *(?:from|import) fasttree_kernels([\w.]*)(?: import (\([^)]*|.*))?")


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@functools.cache
def _files_of(module: str) -> list[Path]:
    """The source of a module, named from inside the package. A name that is none has no files."""
    stem = _PACKAGE.joinpath(*module.split("."))
    return [path for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file()]


@functools.cache
def _read(path: Path) -> tuple[str, list[Path]]:
    """The hash of a source file, and the kernel modules that it imports."""
    source, imported = path.read_bytes(), []
    for module, names in _IMPORT.findall("\n" + source.decode()):
        imported += _files_of(module)
        if imported and imported[-1].name == "__init__.py":  # the names may be modules
            for name in re.findall(r"\w+", names):
                imported += _files_of(f"{module}.{name}")
    return hashlib.sha256(source).hexdigest(), imported


@functools.cache
def sources_hash(file: str) -> str:
    """Of this file and all the kernel modules that it imports, directly or not."""
    paths = [Path(file)]
    for path in paths:
        paths += set(_read(path)[1]).difference(paths)
    return _hash(sorted(_read(path)[0] for path in paths))


def _bundles(kinds: Any) -> Iterator[Any]:
    """What the names of tuple types leave out. A kernel need not import its arguments' classes."""
    for kind in kinds:
        kind = getattr(kind, "target", kind)
        if bundle := getattr(kind, "instance_class", None):
            is_ours = bundle.__module__.startswith("fasttree_kernels.")
            yield bundle.__module__, kind.fields, is_ours and sources_hash(inspect.getfile(bundle))
        yield from _bundles(getattr(kind, "types", ()))


def _checksum(name: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(4, "little")


class KernelCache:
    """Reads from any of its folders, and writes to the first that allows it."""

    def __init__(self, function: Any) -> None:
        self._function, self._file = function, function.__code__.co_filename
        self._module = Path(self._file).stem
        # Hashed on import, since the files may change while this process runs.
        self._prefix = f"{self._module}.{sources_hash(self._file)}."

    def _folders(self) -> Iterator[Path]:
        for place in ("UserProvided" if config.CACHE_DIR else "InTree", "UserWide"):
            name = f"{place}CacheLocator"
            locator = getattr(caching, name, None) or getattr(caching, f"_{name}")  # Numba 0.61
            yield Path(locator(self._function, self._file).get_cache_path())

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        captured = dumps([cell.cell_contents for cell in function.__closure__ or ()])
        kernel = function.__qualname__, function.__code__.co_firstlineno, captured
        versions = [library.__version__ for library in (numba, llvmlite, np)]
        settings = sys.implementation.cache_tag, config.BOUNDSCHECK, config.OPT
        arguments = str(signature), list(_bundles(signature))
        key = _hash(kernel, arguments, versions, settings, codegen.magic_tuple())
        return f"{self._prefix}{key}.nbc"

    def load(self, signature: Any, codegen: Any) -> Program | None:
        name = self._name(signature, codegen)
        for folder in self._folders():
            with contextlib.suppress(OSError):
                entry = (folder / name).read_bytes()
                if entry[:4] == _checksum(name, entry[4:]):
                    return Program(*pickle.loads(entry[4:]))
        return None

    def save(self, signature: Any, codegen: Any, program: Program) -> None:
        if program.holds_addresses():
            return
        name, content = self._name(signature, codegen), dumps(tuple(program))
        for folder in self._folders():
            with contextlib.suppress(OSError):  # a read-only or full disk must not fail a fit
                self._write(folder / name, _checksum(name, content) + content)
                return

    def _write(self, path: Path, entry: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        for other in path.parent.glob(f"{self._module}.*.nbc"):
            if not other.name.startswith(self._prefix):
                with contextlib.suppress(OSError):
                    other.unlink()
        draft = path.with_name(f"{self._prefix}{uuid.uuid4().hex}.draft.nbc")
        try:
            draft.write_bytes(entry)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
