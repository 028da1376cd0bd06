"""The `save` method of every estimator."""

import os


class SaveMixin:
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file of JSON and plain arrays, for `fasttree.load`.

        Parameters
        ----------
        path : str or path
            If saving fails, a file that is already there stays as it was.
        """
        from fasttree.saving.estimators import save  # which imports every estimator

        save(self, path)
