"""Recognise what respondents typed in their own words, so that it never reaches an output."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from bayeslcr.data.columns.doubtful import Role
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.numbers import Numbers
from bayeslcr.data.columns.ordering import is_step
from bayeslcr.data.columns.wording import is_aside, is_mark, is_non_answer, is_opinion
from bayeslcr.data.limits import MOST_SPELLINGS
from bayeslcr.data.options.codes import Declared, spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.text import NUMBER, fold, key, listed, quoted, tidy

# What stands for a column's typed-in words, in `missing` and `real` and as their pooled answer.
RARE = "(rare)"
SMALLEST_GROUP = 5

# Below so many respondents, an answer that was on offer may well be given by only one.
_FEW_RESPONDENTS = 20
_MANY_RESPONDENTS = 50
_MANY_LONE_WORDS = 3

_TEXT_BOX = re.compile(r".*(_text|\[other\]|\[(other)?comment\])")
_COMMENTS = re.compile(r"(?<![a-z])(comments?|remarks?|notes?|specify|explain|describe)(?![a-z])")
_PERSONAL = re.compile(r"\S+(\s+\S+){3}|@|https?:|www\.|\d[\d -]{6}")


class FreeText(Doubtful):
    """A column is free text or ids, as a whole."""


def is_text_box(name: str) -> bool:
    """Whether Qualtrics or LimeSurvey gives such a name to a box for typing in."""
    return bool(_TEXT_BOX.fullmatch(fold(name)))


def is_personal(word: str) -> bool:
    """Whether the words are a sentence, an address or a long number, and no mere non-answer."""
    return bool(_PERSONAL.search(word)) and not is_aside(word)


def could_be_typed(word: str) -> bool:
    """Whether a value that a fit never saw is one of those that `RARE` stands for."""
    return not (NUMBER.fullmatch(word) or is_non_answer(word) or is_opinion(word) or is_mark(word))


def pool_typed_words(
    column: Column, parsed: Numbers, declared: Declared, role: Role
) -> tuple[Column, Numbers, list[Doubt]]:
    """Put `RARE` in place of typed-in words, and refuse a column that is mostly such."""
    if len(set(column.values[parsed.words])) > MOST_SPELLINGS:
        raise _refusal(column, parsed, replace(role, categorical=True))
    offered = {*map(key, [*declared.real, *declared.answers]), *column.value_labels}
    if column.ordered:
        offered |= set(map(key, column.categories or ()))
    words, answered = column.frequencies(parsed.words), int(column.tally[~parsed.blank].sum())
    is_numeric = 2 * words.total() < answered
    is_listed = bool(declared.answers) or column.ordered
    unknown = {word: count for word, count in words.items() if word not in offered}
    typed = _typed(column, unknown, answered, role.neighbours, role.categorical or is_numeric)
    # A box for typing in may hold an age, which is a fair predictor, but never an item's answers.
    is_box = is_text_box(column.name) and not is_listed and (role.is_item or not is_numeric)
    is_mostly_typed = typed and 2 * sum(words[word] for word in typed) >= answered
    if is_mostly_typed or (is_box and (typed or is_numeric)):
        raise _refusal(column, parsed, role)
    if not typed:
        return column, parsed, []
    is_typed = column.among(typed, parsed.words)
    is_offered = not is_listed and not is_numeric and _could_be_offered(typed, words.keys() - typed)
    is_declared = RARE in offered or RARE in declared.missing
    doubts = [] if is_declared else [_doubt(column, is_typed, is_offered)]
    column = replace(column, values=np.where(is_typed, RARE, column.values))
    return column, parsed if RARE in offered else parsed.without(is_typed), doubts


def _typed(
    column: Column, words: Mapping[str, int], answered: int, others: Neighbours, may_be_rare: bool
) -> set[str]:
    """Find those of the `words`, given with their counts, that seem typed in and not chosen.

    They are sentences and addresses that at most two respondents gave, and any other words that
    only one gave, where that is surprising among so many who `answered`. Words that the other items
    share are on offer. If categories `may_be_rare`, a short word is no sign of typing.
    """
    title = fold(f"{column.name} {column.label}")
    for_comments = is_text_box(column.name) or bool(_COMMENTS.search(fold(column.name)))
    if column.tally.sum() < _FEW_RESPONDENTS and not for_comments:
        return set()
    rare = {
        word: count
        for word, count in words.items()
        if count < SMALLEST_GROUP
        and not (is_step(word) or is_aside(word) or is_mark(word))
        and not title.strip(" ]").endswith((f"- {word}", f"[{word}"))
        and others.everywhere[word] < SMALLEST_GROUP
    }
    if is_text_box(column.name) or (for_comments and not may_be_rare):
        return set(rare)
    typed = {word for word, count in rare.items() if count <= 2 and is_personal(word)}
    lone = {word for word, count in rare.items() if count == 1 and others.everywhere[word] < 2}
    mostly = len(lone) > 0.75 * answered
    surprising = answered >= _MANY_RESPONDENTS or len(lone) >= _MANY_LONE_WORDS
    return typed | lone if mostly or (surprising and not may_be_rare) else typed


def _could_be_offered(rare: Collection[str], common: Collection[str]) -> bool:
    """Whether a few rare words are likelier to be answers on the form than slips or typed text.

    They are short, they misspell no common word, and the common words are no closed scale.
    """
    is_open = not any(map(is_aside, common)) and not all(map(is_step, common))
    is_slip = any(is_personal(word) or get_close_matches(word, common, 1, 0.75) for word in rare)
    return len(rare) < _MANY_LONE_WORDS and is_open and not is_slip


def _refusal(column: Column, parsed: Numbers, role: Role) -> FreeText:
    distinct = dict.fromkeys(column.values[~parsed.blank].tolist())
    answered = int(column.tally[~parsed.blank].sum())
    finding = (
        f"The column {quoted(column.name)} has {len(distinct):,} different values in "
        f"{column.counted(answered)} ({listed(distinct, 3)}), which look like ids or free text."
    )
    advice = "Such text could identify a respondent, so leave the column out"
    if role.is_item:
        advice += ", or list its answers in answers= (--answers)"
    elif not role.measured:
        if not (role.categorical or len(distinct) > 0.8 * answered or is_text_box(column.name)):
            advice += ", unless its values are categories that may be shown."
            return FreeText([Doubt(finding, Remedy("categorical", column.name), advice)])
        advice += ", or group its values into a few"
    return FreeText([Doubt(f"{finding} {advice}.")])


def _doubt(column: Column, is_typed: Mask, is_offered: bool) -> Doubt:
    row, _ = column.first_row(is_typed)
    finding = (
        f"The column {quoted(column.name)} has words that hardly anyone else gave, first in row "
        f"{row:,}: {listed(column.values[is_typed], 3)}. They may be slips, or typed-in text that "
        f"could identify a respondent. In the options, {RARE} stands for them all: "
        f"{spelled('real', column.name, [RARE])} pools them as one answer."
    )
    words = list(dict.fromkeys(map(tidy, column.values[is_typed])))
    keep = Remedy("real", column.name, tuple(words))
    blank = Remedy("missing", column.name, (RARE,), "Treat such words as no answer")
    pool = Remedy("real", column.name, (RARE,), "Pool such words as one answer")
    if is_offered:
        otherwise = f"To blank such words, give {spelled('missing', column.name, [RARE])} instead."
        return Doubt(finding, keep, otherwise, (blank, pool))
    if len(words) > _MANY_LONE_WORDS:
        return Doubt(finding, blank, others=(pool,))
    finding += f" If the form offered them, give {spelled('real', column.name, words)}."
    return Doubt(finding, blank, others=(pool, keep))
