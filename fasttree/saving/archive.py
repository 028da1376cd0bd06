"""The file: an uncompressed ZIP of a format version, a JSON document and its arrays' bytes."""

import math
import os
import re
import zipfile
from typing import IO, Any

import numpy as np

from fasttree.runtime.files import replacing
from fasttree.runtime.limits import require_memory

FORMAT_VERSION = 2

_VERSION, _DOCUMENT, _ARRAYS = "fasttree-format", "model.json", "arrays.bin"
_PLAIN_DTYPE = re.compile(r"[<|]([biufSU]\d+|[mM]8(\[\w+\])?)")


class ModelFileError(ValueError):
    """A file is not a fasttree model, is damaged, or is of a newer format."""


class ArrayWriter:
    """Collects arrays' bytes without a copy, to be written end to end."""

    def __init__(self) -> None:
        self.pieces: list[memoryview] = []
        self._size = 0

    def add(self, array: np.ndarray) -> list[Any]:
        """Return the [dtype, shape, offset] that `read_array` takes."""
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if not _PLAIN_DTYPE.fullmatch(array.dtype.str):
            raise TypeError(f"an array of {array.dtype} cannot be saved")
        self.pieces.append(array.ravel().view(np.uint8).data)
        self._size += array.nbytes
        return [array.dtype.str, list(array.shape), self._size - array.nbytes]


def read_array(data: bytes, dtype: str, shape: list[int], offset: int) -> np.ndarray:
    """A copy, which is aligned and does not keep the other arrays' bytes alive."""
    if not _PLAIN_DTYPE.fullmatch(dtype) or min(shape, default=0) < 0:
        raise ValueError(f"an array has the dtype {dtype!r} and the shape {shape}")
    array = np.frombuffer(data, dtype, math.prod(shape), offset)
    if array.dtype.kind == "U" and array.view("<u4").max(initial=0) > 0x10FFFF:
        raise ValueError("an array of text is not Unicode")
    return array.reshape(shape).astype(array.dtype.newbyteorder("="))


def write_archive(path: str | os.PathLike[str], document: str, arrays: ArrayWriter) -> None:
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_VERSION), f"{FORMAT_VERSION}\n")
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
            member.writelines(arrays.pieces)


def read_archive(file: IO[bytes], name: str) -> tuple[bytes, bytes]:
    """The document and the arrays' bytes, if their checksums are right."""
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("its members are compressed")
        if any(member.compress_size > size for member in archive.infolist()):
            raise ValueError("a member is longer than the file")
        require_memory(2 * size, "Loading a model of {} bytes", size, fix="Use a larger machine.")
        version = int(archive.read(_VERSION))
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"{name} is in format {version}, and this version of fasttree reads formats up to "
                f"{FORMAT_VERSION}. Upgrade fasttree."
            )
        if version < 1:
            raise ValueError(f"there is no format {version}")
        return archive.read(_DOCUMENT), archive.read(_ARRAYS)
