"""Recognise cells that list several answers, such as ``Kale;Peas`` or ``2,4``."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bayeslcr.data.doubts import Doubt, Doubtful
from bayeslcr.data.limits import MOST_SPELLINGS
from bayeslcr.data.options import spelled
from bayeslcr.data.request import Remedy
from bayeslcr.data.sources.table import TEXT, Column
from bayeslcr.data.text import key, quoted, tidy

_CODES = re.compile(r"\d{1,2}(?: \d{1,2})+")
_CODE = re.compile(r"[12]?\d")
_OUTSIDE_BRACKETS = r"(?![^()]*\))"
# In order of preference. Qualtrics puts no space after the commas between options, and so sets
# them apart from the commas within one.
_SEPARATORS = [re.compile(mark + _OUTSIDE_BRACKETS) for mark in (";", r"\|", ",(?! )", ",")]
_ANY_SEPARATOR = re.compile(r"[;|,]" + _OUTSIDE_BRACKETS)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_MANY_LISTS = 15


def pieces(cell: str) -> list[str]:
    """A cell cut at every separator, even one that lies within an option."""
    return _cut(cell, _ANY_SEPARATOR)


def listed_parts(cells: Iterable[str]) -> list[list[str]]:
    """Each cell cut at the one separator that the column uses."""
    cells = list(cells)
    plain = [_THOUSANDS.sub("", cell) for cell in cells]
    used = (own for own in _SEPARATORS if any(map(own.search, plain)))
    separator = next(used, _ANY_SEPARATOR)
    return [_cut(cell, separator) for cell in cells]


def _cut(cell: str, separator: re.Pattern[str]) -> list[str]:
    if _CODES.fullmatch(cell):
        return cell.split()
    # Codes such as 1,2,101 are a list, while "$10,000" is one amount.
    if not re.fullmatch(r"[\d,]+", cell):
        cell = _THOUSANDS.sub("\0", cell)
    return [part.strip().replace("\0", ",") for part in separator.split(cell) if part.strip()]


def check_not_lists(column: Column, real: Sequence[str]) -> None:
    """Stop if the cells are combinations of a few options."""
    if column.values.dtype != TEXT or column.value_labels:
        return
    cells = list(dict.fromkeys(map(tidy, column.values[: 10 * MOST_SPELLINGS].tolist())))
    if not any(_ANY_SEPARATOR.search(cell) or _CODES.fullmatch(cell) for cell in cells):
        return
    parts = dict(zip(cells, ([*map(key, own)] for own in listed_parts(cells)), strict=True))
    lists = {cell: own for cell, own in parts.items() if len(own) > 1}
    if not lists or set(map(key, real)) & set(map(key, lists)) or not _combines(parts):
        return
    example = next(iter(lists))
    otherwise = f"If each cell is one answer, give {spelled('real', column.name, [example])}."
    question = "a list of answers"
    if all(re.fullmatch(r"-?[\d.]+,\d+", cell) for cell in lists):
        if column.decimal == "," or not _could_be_codes(list(lists.values())):
            return
        question = "a decimal or a list of answers"
        otherwise = 'If the comma is a decimal mark, give decimal="," (--decimal ",").'
    finding = f"The column {quoted(column.name)} has cells such as {quoted(example)}: {question}."
    finding += " Splitting gives a yes/no column for each answer."
    raise Doubtful([Doubt(finding, Remedy("split", column.name), otherwise)])


def _combines(parts: dict[str, list[str]]) -> bool:
    """Whether the parts of cells come up again, and not always in the same place."""
    lists = [own for own in parts.values() if len(own) > 1]
    holders = Counter(part for own in parts.values() for part in set(own))
    later = [part for own in lists for part in own[1:]]
    recurring = sum(holders[part] > 1 for part in later)
    firsts = {own[0] for own in parts.values() if own}
    return 2 * recurring > len(later) and not firsts.isdisjoint(later)


def _could_be_codes(pairs: list[list[str]]) -> bool:
    """Whether numbers with one comma could each be two codes. Half steps and 3,3 could not."""
    if not all(_CODE.fullmatch(part) for pair in pairs for part in pair):
        return False
    if any(first == second for first, second in pairs) or {pair[1] for pair in pairs} == {"5"}:
        return False
    rising = all(int(first) < int(second) for first, second in pairs)
    firsts, seconds = map(set, zip(*pairs, strict=True))
    return rising or (len(pairs) >= _MANY_LISTS and firsts == seconds)
