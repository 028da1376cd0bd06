"""`save` and `load`. What they need is slow to import, so it waits until they are called."""

import os
from typing import Any


class SaveMixin:
    _snapshot: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file of JSON and plain arrays, for `fasttree.load`.

        Parameters
        ----------
        path : str or path
            If saving fails, a file that is already there stays as it was.
        """
        from fasttree.saving import estimators

        estimators.save(self._snapshot(), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. No code in the file is run, and every index is checked.

    Parameters
    ----------
    path : str or path

    Raises
    ------
    ModelFileError
        If the file is not a model, is truncated or altered, or is of a newer format.
    """
    from fasttree.saving import estimators

    return estimators.load(path)
