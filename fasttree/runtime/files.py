"""Writing a file all at once, or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` if the block ends without an error.

    Parameters
    ----------
    path : str or path
        The temporary file has the same name, so a writer can go by its suffix. An existing file
        keeps its permissions, and a link its target. A device or a pipe is yielded as it is.
    """
    if os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    try:
        folder = tempfile.TemporaryDirectory(prefix=".fasttree-", dir=target.parent)
    except OSError as error:  # name the file that the caller knows
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    with folder:
        temporary = Path(folder.name, Path(path).name)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
