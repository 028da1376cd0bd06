"""Progress bars, for `verbose=True`."""

import contextlib
from collections.abc import Callable, Iterator

Advance = Callable[..., object]


@contextlib.contextmanager
def progress_bar(shown: bool, total: int, unit: str, task: str = "Growing") -> Iterator[Advance]:
    """Yield a function that any thread may call with its part of the total, and a note."""
    if not shown:
        yield lambda *_: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit, unit_scale=total > 10_000, desc=task) as bar:

        def advance(amount: int, note: str = "") -> None:
            with bar.get_lock():
                if note:
                    bar.set_postfix_str(note, refresh=False)
                bar.update(min(amount, total - bar.n))

        yield advance
        advance(total)
