"""A model's file: its record, and the name, parameters and attributes of what fitted it."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from fasttree.data.labelled import as_mapping
from fasttree.saving import archive
from fasttree.saving.document import from_json, to_json


def write_file(path: str | os.PathLike[str], **contents: Any) -> None:
    try:
        document = to_json(contents, arrays := archive.ArrayWriter())
    except TypeError as error:
        raise TypeError(f"{error}. Fit with text or numbers as levels and labels.") from None
    archive.write_archive(path, document, arrays)


def savable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Predictions never depend on the others, such as a function of the user's own."""
    kept = {}
    for name, given in parameters.items():
        if given is None or type(given) in (str, int, float, bool):
            kept[name] = given
            continue
        try:
            to_json({name: (value := as_mapping(given))}, archive.ArrayWriter())
            kept[name] = value
        except TypeError as error:
            message = f"{name}: {error}. The loaded model predicts the same, but has the default."
            warnings.warn(message, UserWarning, stacklevel=4)
    return kept


def read_file(path: str | os.PathLike[str], build: Callable[..., Any]) -> Any:
    """What `build` makes of the contents. Whatever it raises is the file's fault."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        try:
            return build(**from_json(*archive.read_archive(file, name)))
        except ImportError as error:
            raise ImportError(f"{name} holds values that need {error.name}. Install it.") from error
        except (archive.ModelFileError, MemoryError):
            raise
        except Exception as error:  # zipfile, json and NumPy each have many ways to refuse
            raise archive.ModelFileError(
                f"{name} is not a fasttree model, or is damaged: {error}."
            ) from error
