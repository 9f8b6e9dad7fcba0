"""Recognise cells that list several answers, such as ``Kale;Peas`` or ``2,4``."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bayeslcr.data.columns.amounts import THOUSANDS
from bayeslcr.data.limits import MOST_SPELLINGS
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import TEXT, Column
from bayeslcr.data.text import key, quoted, tidy

_CODES = re.compile(r"\d{1,2}(?: \d{1,2})+")
_CODE = re.compile(r"[12]?\d")
_OUTSIDE_BRACKETS = r"(?![^()]*\))"
# In order of preference. Qualtrics puts no space after the commas between options, and so sets
# them apart from the commas within one.
_SEPARATORS = [re.compile(mark + _OUTSIDE_BRACKETS) for mark in (";", r"\|", ",(?! )", ",")]
_ANY_SEPARATOR = re.compile(r"[;|,]" + _OUTSIDE_BRACKETS)
# These also lie within answers, so they part a list only where its parts are answers themselves.
# So does any symbol from outside ASCII, such as a box-drawing bar or an ideographic comma.
_WEAK_SEPARATORS = ("\n", "/", "+", "&", "^", "#", "~", " ")
_SYMBOL = re.compile(r"[^\w\s\x00-\x7f\u0300-\u1fff\u2010-\u201f\u2212]")
_MANY_LISTS = 15


def with_semicolons(cells: list[str], options: Iterable[str] = (), fewest: int = 1) -> list[str]:
    """The cells, with semicolons in place of a weak separator, as in ``bus car`` or ``Bus/Car``.

    It takes the `fewest` cells that are wholly made of other cells, or of known `options`.
    """
    joined = "".join(cells)
    marks = [symbol for symbol, _ in Counter(_SYMBOL.findall(joined)).most_common(3)]
    marks += [mark for mark in _WEAK_SEPARATORS if mark in joined]
    known = set(map(key, options))
    for mark in () if ";" in joined or "|" in joined else marks:
        parts = {
            cell: [key(part) for part in cell.split(mark) if part.strip()]
            for cell in dict.fromkeys(cells)
            if key(cell) not in known
        }
        alone = known | {listing[0] for listing in parts.values() if len(listing) == 1}
        lists = {
            tuple(listing)
            for listing in parts.values()
            if len(set(listing)) > 1 and alone >= set(listing)
        }
        if len(lists) >= fewest:
            cut = {cell for cell, listing in parts.items() if alone.intersection(listing)}
            return [cell.strip().replace(mark, ";") if cell in cut else cell for cell in cells]
    return cells


def listed_parts(cells: Iterable[str]) -> list[list[str]]:
    """Each cell cut at the one separator that the column uses."""
    cells = list(cells)
    plain = [THOUSANDS.sub("", cell) for cell in cells]
    used = (pattern for pattern in _SEPARATORS if any(map(pattern.search, plain)))
    separator = next(used, _ANY_SEPARATOR)
    return [pieces(cell, separator) for cell in cells]


def pieces(cell: str, separator: re.Pattern[str] = _ANY_SEPARATOR) -> list[str]:
    """Cut a cell at a separator, or by default at every one, even within an option."""
    if _CODES.fullmatch(cell):
        return cell.split()
    # Codes such as 1,2,101 are a list, while "$10,000" is one amount.
    if not re.fullmatch(r"[\d,]+", cell):
        cell = THOUSANDS.sub("\0", cell)
    return [part.strip().replace("\0", ",") for part in separator.split(cell) if part.strip()]


def check_not_lists(column: Column, real: Sequence[str]) -> None:
    """Stop if the cells are combinations of a few options."""
    if column.values.dtype != TEXT or column.value_labels:
        return
    given = list(dict.fromkeys(column.values[: 10 * MOST_SPELLINGS].tolist()))
    spellings = dict(zip(map(tidy, with_semicolons(given, fewest=2)), given, strict=True))
    cells = list(spellings)
    if not any(_ANY_SEPARATOR.search(cell) or _CODES.fullmatch(cell) for cell in cells):
        return
    parts = dict(zip(cells, ([*map(key, listing)] for listing in listed_parts(cells)), strict=True))
    lists = {cell: listing for cell, listing in parts.items() if len(listing) > 1}
    examples = [tidy(spellings[cell]) for cell in lists]
    if not lists or set(map(key, real)) & set(map(key, examples)) or not _combines(parts):
        return
    example = examples[0]
    otherwise = f"If each cell is one answer, give {spelled('real', column.name, [example])}."
    other = Remedy("real", column.name, (example,), "Each cell is one answer")
    question = "a list of answers"
    if all(re.fullmatch(r"-?[\d.]+,\d+", cell) for cell in lists):
        if column.decimal == "," or not _could_be_codes(list(lists.values()), set(map(key, cells))):
            return
        question = "a decimal or a list of answers"
        otherwise = 'If the comma is a decimal mark, give decimal="," (--decimal ",").'
        other = Remedy("decimal", ",", meaning="The comma is a decimal mark")
    finding = f"The column {quoted(column.name)} has cells such as {quoted(example)}: {question}."
    finding += " Splitting gives a yes/no column for each answer."
    raise Doubtful([Doubt(finding, Remedy("split", column.name), otherwise, (other,))])


def _combines(parts: dict[str, list[str]]) -> bool:
    """Whether the parts of cells come up again, and not always in the same place."""
    lists = [listing for listing in parts.values() if len(listing) > 1]
    holders = Counter(part for listing in parts.values() for part in set(listing))
    later = [part for listing in lists for part in listing[1:]]
    recurring = sum(holders[part] > 1 for part in later)
    firsts = {listing[0] for listing in parts.values() if listing}
    return 2 * recurring > len(later) and not firsts.isdisjoint(later)


def _could_be_codes(pairs: list[list[str]], cells: set[str]) -> bool:
    """Whether numbers with one comma could each be two codes. Half steps and 3,3 could not."""
    parts = {part for pair in pairs for part in pair}
    if not all(map(_CODE.fullmatch, parts)) or any(first == second for first, second in pairs):
        return False
    rising = all(int(first) < int(second) for first, second in pairs)
    firsts, seconds = map(set, zip(*pairs, strict=True))
    if seconds == {"5"}:
        whole = sum(map(str.isdigit, cells))
        return rising and parts <= cells and 2 * len(pairs) < whole
    return rising or parts <= cells or (len(pairs) >= _MANY_LISTS and firsts == seconds)
