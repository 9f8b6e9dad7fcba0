"""The column that gives some rows' classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.levels import Categories, Level
from bayeslcr.data.columns.suspects import is_customary
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.limits import MAX_CLASSES, check_limit
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.doubts import Doubt, stop_at
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import Mask
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import NUMBER, key, quoted
from bayeslcr.errors import InputError


@dataclass(frozen=True)
class KnownClasses:
    """The column, and the names that it gives to the first classes. It is false without one."""

    column: str | None = None
    names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.column is not None


def known_classes(
    column: str, found: Values, used: Mask, survey: Survey, general_codes: Sequence[str]
) -> tuple[KnownClasses, NDArray[np.int8]]:
    """Name the classes, and give each used row's position among them, or -1 if it is not known.

    The class with the most known members is first. ``general_codes`` are the missing-value codes
    that were declared for all the items.
    """
    assert isinstance(found, Categories)
    sizes = np.bincount(found.index[used] + 1, survey.counts[used], len(found.levels) + 1)[1:]
    order = [at for at in np.argsort(-sizes, kind="stable") if sizes[at]]
    if not order:
        raise InputError(
            f"The column {quoted(column)} gives no class in any row that has answers. Check the "
            "missing-value codes, or leave out known= (--known)."
        )
    what = f"different values in the column {quoted(column)}, as known classes"
    check_limit(len(order), MAX_CLASSES, what, "Check that it is the right column.")
    by_size = {found.levels[at]: sizes[at] for at in order}
    real = survey.column(column)[1].real
    stop_at(list(_doubts(column, by_size, not (found.index[used] < 0).any(), general_codes, real)))
    # A bare number would be mistaken for a class's position.
    texts = (found.texts[at] for at in order)
    names = tuple(f"{column} {text}" if NUMBER.fullmatch(text) else text for text in texts)
    positions = np.full(len(found.levels) + 1, -1, np.int8)
    positions[order] = range(len(order))
    return KnownClasses(column, names), positions[found.index[used]]


def _doubts(
    column: str,
    sizes: Mapping[Level, float],
    is_complete: bool,
    general_codes: Sequence[str],
    real: Sequence[str],
) -> Iterator[Doubt]:
    """Find the values that may stand for an unknown class, or that are too rare to name one.

    A rare value is usually a slip, and as a class's name it could identify those who have it.
    """
    has_words = any(not NUMBER.fullmatch(level.code) for level in sizes)
    general, accepted = set(map(key, general_codes)), set(map(key, real))
    for rank, (level, size) in enumerate(sizes.items()):
        remedy = Remedy("missing", column, (level.code,))
        where = f"In the known classes {quoted(column)}, {quoted(level.text)}"
        is_code = bool(NUMBER.fullmatch(level.code)) and (
            has_words or level.number < 0 or is_customary(level.number)
        )
        if size < SMALLEST_GROUP:
            finding = f"{where} has under {SMALLEST_GROUP} respondents, too few to anchor a class."
            yield Doubt(finding, remedy, "If it is a slip, correct it.")
        elif accepted.isdisjoint(map(key, level[:2])) and (
            is_code or key(level.code) in general or (is_complete and rank == 0 and not accepted)
        ):
            why = " No row is blank." if is_complete else ""
            otherwise = f"If it is a class, give {spelled('real', column, [level.code])}."
            finding = f"{where} may mean that the class is not known.{why}"
            yield Doubt(finding, remedy, otherwise, (Remedy("real", column, (level.code,)),))
