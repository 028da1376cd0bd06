"""Signs of a unit are dropped from numbers, so different ones must never meet."""

import pyarrow as pa
import pyarrow.compute as pc

_SIGNS = "%$€£¥"
_FRACTIONS = "fractions"  # with no sign, which may be percentages of another scale
_TELLING_ROWS = 1000


def _signs_in(cells: pa.ChunkedArray) -> list[str]:
    return [sign for sign in _SIGNS if pc.any(pc.match_substring(cells, sign)).as_py()]


def _is_fraction(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_(pc.not_equal(numbers, 0), pc.less(pc.abs(numbers), 1))


def other_unit(cells: pa.ChunkedArray, numbers: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Where one column mixes dollars with euros, or 12% with 0.12."""
    signs = _signs_in(pc.unique(cells))
    if len(signs) > 1:
        return pc.match_substring(cells, signs[1])
    if signs == ["%"]:
        is_bare = pc.and_not(_is_fraction(numbers), pc.match_substring(cells, "%"))
        return is_bare if pc.any(is_bare).as_py() else None
    return None


def unit_of(cells: pa.ChunkedArray, numbers: pa.ChunkedArray) -> str | None:
    """As far as a column shows it: `cells` as the file has them, which were read as `numbers`."""
    is_float = pa.types.is_floating(numbers.type)
    if not (is_float or pa.types.is_integer(numbers.type)):
        return None
    if pa.types.is_string(cells.type) and (signs := _signs_in(cells[:_TELLING_ROWS])):
        return signs[0]
    if not is_float or pc.any(pc.greater(pc.abs(floats := numbers.cast(pa.float64())), 1)).as_py():
        return None
    return _FRACTIONS if pc.any(_is_fraction(floats)).as_py() else None


def require_same_unit(name: str, fitted: str, given: str | None) -> None:
    pair = {fitted, given}
    if given and given != fitted and ("%" in pair or _FRACTIONS not in pair):
        fix = ". A workbook's 12% is 0.12, and a text file's is 12" * (_FRACTIONS in pair)
        raise ValueError(
            f"column {name!r} is in {given}, but was in {fitted} at fit; write it as it was{fix}"
        )
