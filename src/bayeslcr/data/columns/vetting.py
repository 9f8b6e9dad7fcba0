"""One rule for doubtful values, in items, predictors and outcomes, in numbers and in words.

A non-answer, a customary code, a wild value or a typed-in text stops the run until it is declared
missing or real.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeslcr.data.columns.amounts import are_quantities
from bayeslcr.data.columns.doubtful import Role, doubtful_numbers, doubtful_words, is_probably_real
from bayeslcr.data.columns.free_text import pool_typed_words
from bayeslcr.data.columns.lists import check_not_lists
from bayeslcr.data.columns.numbers import Numbers, read_numbers
from bayeslcr.data.columns.ordering import natural_order
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.limits import MOST_SPELLINGS
from bayeslcr.data.options import shell
from bayeslcr.data.options.codes import Declared, spelled
from bayeslcr.data.options.doubts import Doubt, stop_at
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.text import key, listed, number_of, quoted, text_of, tidy
from bayeslcr.errors import InputError

MOST_NAMED = 6


def vet(column: Column, declared: Declared, role: Role) -> tuple[Column, Numbers]:
    """The column with its typed-in words pooled, and its numbers, if no value is in doubt."""
    has_categories = bool(declared.answers) or column.ordered or role.categorical
    if not (has_categories or role.listed or role.measured):
        check_not_lists(column, declared.real)
    parsed = read_numbers(column, declared.missing, [*declared.real, *declared.answers])
    if not (has_categories or role.is_item or role.measured):
        _check_not_quantities(column, parsed, declared.real)
    column, parsed, doubts = pool_typed_words(column, parsed, declared, role)
    if declared.answers:
        stop_at(doubts + _undeclared(column, parsed, declared.answers))
        return column, parsed

    accepted = set(map(key, declared.real))
    accepted |= {code for code, label in column.value_labels.items() if key(label) in accepted}
    tally = Tally.of(parsed.numbers, column.tally)
    words: Mapping[str, int] = column.frequencies(parsed.words)
    suspects = doubtful_words(column, tally, words, role) - accepted
    words = {word: count for word, count in words.items() if word not in suspects}
    codes, wild = doubtful_numbers(column, tally, words, accepted, role)
    parsed, wild = undeclared_extremes(parsed, wild, declared)
    if found := [*map(text_of, sorted([*codes, *wild])), *sorted(suspects)]:
        beside = _the_rest(column, parsed, tally.without([*codes, *wild]), words)
        kept = [value for value in found if is_probably_real(column, tally, value, role)]
        if lost := [value for value in found if value not in kept]:
            doubts.append(doubt_about(column, parsed, lost, beside, {*map(text_of, wild)}))
        if kept:
            doubts.append(doubt_about(column, parsed, kept, beside, are_real=True))
    stop_at(doubts)
    return column, parsed


def undeclared_extremes(
    parsed: Numbers, wild: list[float], declared: Declared
) -> tuple[Numbers, list[float]]:
    """Blank the wild values if `EXTREME` is missing, and give those that remain in doubt."""
    if EXTREME in map(key, declared.missing):
        return parsed.without(np.isin(parsed.numbers, wild)), []
    return parsed, [] if EXTREME in map(key, declared.real) else wild


def not_numbers(column: Column, which: Mask) -> InputError:
    """Refuse a predictor or an outcome for these values, which are not plain numbers."""
    return InputError(
        f"{column.first_cell(which)}, among numbers, dates, times or amounts with a unit. Write "
        f"them as plain numbers, or if they are categories, give categorical=[{column.name!r}] "
        f"({shell.option('categorical', column.name)})."
    )


def _check_not_quantities(column: Column, parsed: Numbers, real: Sequence[str]) -> None:
    words = set(map(key, column.values[parsed.words][: 10 * MOST_SPELLINGS]))
    words -= {*column.value_labels, *map(key, real)}
    if len(words) > 10 and are_quantities(words):
        raise not_numbers(column, parsed.words)


def _undeclared(column: Column, parsed: Numbers, answers: Sequence[str]) -> list[Doubt]:
    """A doubt about the values that are not among the declared answers, by text or by code."""
    known = set(map(key, answers))
    numbers = np.unique(parsed.numbers[~np.isnan(parsed.numbers)])[:MOST_SPELLINGS]
    given = dict.fromkeys(map(key, [*numbers, *column.values[parsed.words]]))
    others = [code for code in given if not {code, column.label_key(code)} & known]
    if not others:
        return []
    doubt = doubt_about(column, parsed, others, f"its declared answers {listed(answers)}")
    otherwise = "If a value is an answer, add it to answers= (--answers)."
    if len(others) > MOST_NAMED or len(others) == len(given):
        return [Doubt(f"{doubt.finding} {otherwise}")]
    return [replace(doubt, otherwise=otherwise)]


def _the_rest(column: Column, parsed: Numbers, tally: Tally, words: Mapping[str, int]) -> str:
    """The values that are not in doubt, in a few words."""
    if not words and len(tally.values) > 1:
        return f"values from {tally.values[0]:zg} to {tally.values[-1]:zg}"
    spellings = {key(value): tidy(value) for value in column.values[parsed.words]}
    texts = [spellings[word] for word in words]
    shown = [*tally.values[:MOST_NAMED], *(texts[at] for at in natural_order(texts))]
    return listed(shown, MOST_NAMED) or "no other value"


def doubt_about(
    column: Column,
    parsed: Numbers,
    keys: Sequence[str],
    beside: str,
    wild: Collection[str] = (),
    are_real: bool = False,
) -> Doubt:
    """The doubt about some of a column's values, given by their keys. Some may be `wild`.

    The remedy takes them as missing, unless their words say that they `are_real`.
    """
    word_keys = column.keys(parsed.words)
    spellings = dict(zip(word_keys.tolist(), column.values.tolist(), strict=True))
    codes = [tidy(spellings.get(value, value)) for value in keys]
    parts = []
    labels = column.value_labels
    for value, code in zip(keys[:MOST_NAMED], codes, strict=False):
        holds = (parsed.numbers == number_of(value)) | (word_keys == value)
        label = f", labelled {quoted(labels[value])}" if value in labels else ""
        count = int(column.tally[holds].sum())
        place = f" (row {column.first_row(holds)[0]:,})" if count == 1 else ""
        parts.append(f"{quoted(code)} in {column.counted(count)}{place}{label}")
    if len(keys) > MOST_NAMED:
        parts.append(f"{len(keys) - MOST_NAMED:,} more")
    finding = f"The column {quoted(column.name)} has {' and '.join(parts)}, beside {beside}."
    if are_real:
        otherwise = (
            "The options below keep such a value, and read an open amount as its bound. If one is "
            f"no answer, declare that instead, as in {spelled('missing', column.name, codes[:1])}."
        )
        real, missing = (Remedy(it, column.name, tuple(codes)) for it in ("real", "missing"))
        return Doubt(finding, real, otherwise, (missing,))
    tame = [code for code in codes if code not in wild]
    if wild:
        far = listed([code for code in codes if code in wild], 2)
        finding += f" To keep {far} as true, give {spelled('real', column.name, [EXTREME])}."
    if len(wild) > MOST_NAMED:
        codes = [*tame, EXTREME]
    otherwise = if_real(column.name, tame) if tame else ""
    real = Remedy("real", column.name, (*tame, *[EXTREME] * bool(wild)))
    return Doubt(finding, Remedy("missing", column.name, tuple(codes)), otherwise, (real,))


def if_real(name: str, codes: Sequence[str]) -> str:
    """Say how to keep values that a remedy takes as missing."""
    return (
        "Such values often mean no answer, and the options below say so. Correct any that is a "
        f"slip. If one is real, declare that instead, as in {spelled('real', name, codes[:1])}."
    )
