"""Guess the items, predictors and id. A column is left out wherever it might be something else."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bayeslcr.data.columns.neighbours import stem
from bayeslcr.data.guessing.description import Description
from bayeslcr.data.text import fold

# These are matched against a name's words, with a space between each: "resp id" for "RespId".
_ID = re.compile(
    r"(.* )?id( \d+)?|(resp(onse|ondent)?|case|subj(ect)?|participant|person|record|patient|p|u)"
    r" ?(id|no|number)?|seqn"
)
_COUNTS = re.compile(r"(.* )?(counts?|freq|frequency|n|n ?obs|f ?weight)")
_DESIGN = re.compile(
    r"(.* )?(\w*(weights?|wgts?|wght)|wt\w*|\w{0,8}wt|pweight|sdmv\w+|\w*psu|\w*strat(a|um)?|"
    r"\w*clust(er)?|fpc|rep(licate)? ?(wt|w)|jk\w*)( .*)?"
)
_BOOKKEEPING = re.compile(
    r"(.* )?(id|class|status|complete[d?]?|date|timestamp|consent|wave|visit|event|batch|version|"
    r"interviewer|mode|flag|total|score|sum)( \d+)?|progress|finished|duration.*|ip ?ad+r\w*|"
    r"location \w+|distribution channel|(user|start) ?language|recipient.*|external.*|redcap.*|"
    r"repeat instrument|repeat instance|event name|lastpage|seed|token|submitdate|datestamp|"
    r"custom data.*|q (recaptcha|relevant|ballot|straightlining|total ?duration).*|"
    r".*(first|last) click|.*page submit|.*click count|.* do( \d+)?|(interview|group) ?time.*"
)
_BACKGROUND = re.compile(
    r"([a-z]{1,2} \d+ )?(what is your |which |your |respondent( s)? |child( s)? )?"
    r"(highest (level of )?)?"
    r"(age|sex|gender|(fe)?male|race|ethnic\w*|educ\w*|income|region|marital|degree)"
    r"( (\d|group(ed)?|band|category|years|in years|status|level|at birth|of respondent))?"
    r"( are you( in)?)?|how old are you|ridageyr|riagendr|ridreth \d|dmdeduc \d|indfmpir"
)
_SCORE = re.compile(r".+ (total|score|sum)")
_COVARIATE = re.compile(r"x \d+")
_LONGEST_NAME = 5  # words
_LEAST_FAMILY = 3
_MOST_PREDICTORS = 10


@dataclass(frozen=True)
class Guess:
    """Columns' names, by what they seem to be.

    Attributes
    ----------
    categorical
        The predictors that have a few whole-number codes.
    counts
        Columns that may hold frequencies, or may be a question about one.
    design
        Columns that seem to be a survey's weights, strata or sampling units.
    measured
        Columns of many different numbers that have no other part.
    are_scores
        Whether the items are scale scores, as the file has no family of questions.
    """

    items: list[str]
    predictors: list[str]
    categorical: list[str]
    id: str | None
    counts: list[str]
    design: list[str]
    measured: list[Description]
    are_scores: bool


def guess(columns: Sequence[Description]) -> Guess:
    """Items come in families that share a stem or a scale. Predictors are known by their names."""
    ids = [it for it in columns if _is(_ID, it) and it.distinct > 0.25 and it.kind != "dates"]
    counts = [column.name for column in columns if _is(_COUNTS, column) and column.is_coded]
    design = [column.name for column in columns if _is(_DESIGN, column) and column.is_coded]
    free = [it for it in columns if it.name not in (*counts, *design) and it not in ids]
    predictors = [
        column
        for column in free
        if (_is(_BACKGROUND, column) or (_is(_COVARIATE, column) and column.kind == "numbers"))
        and column.kind in ("answers", "numbers")
        and column.filled >= 0.8
    ][:_MOST_PREDICTORS]
    questions = [it for it in free if it.kind in ("answers", "tick", "list")]
    possible = [it for it in questions if not _is(_BACKGROUND, it) and not _is(_BOOKKEEPING, it)]
    # REDCap's checkboxes for race, say, are called race___1 and so on.
    possible = [it for it in possible if not _BACKGROUND.fullmatch(_words(it.name.split("___")[0]))]
    coded = [it.name for it in predictors if it.is_coded and 2 < len(it.answers) <= 12]
    id = max(ids, key=lambda column: column.distinct).name if ids else None
    numeric = [it for it in free if it.measured_types and it not in predictors]
    scores = [it for it in numeric if not _is(_ID, it) and not _is(_BACKGROUND, it)]
    measured = [it for it in scores if not _is(_BOOKKEEPING, it)]
    scores = [it for it in scores if it in measured or _is(_SCORE, it)]
    items = _in_families(possible, columns)
    loners = [it for it in possible if it.kind != "tick"]
    if are_scores := not items and len(scores) > max(1, len(loners)):
        items, measured = scores, []
    names = [it.name for it in items or loners]
    background = [it.name for it in predictors]
    return Guess(names, background, coded, id, counts, design, measured, are_scores)


def id_names(columns: Sequence[Description]) -> list[str]:
    """The columns whose names are those of ids, however often their values repeat."""
    return [column.name for column in columns if _is(_ID, column)]


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", fold(spaced)))


def _is(pattern: re.Pattern[str], column: Description) -> bool:
    """Whether its name says so, or for a background question its label or its answers.

    A whole question may hold any word, such as "weight".
    """
    words = _words(column.name)
    if pattern is not _BACKGROUND:
        return len(words.split()) <= _LONGEST_NAME and bool(pattern.fullmatch(words))
    is_sex = set(column.answers) >= {"male", "female"}
    return is_sex or any(map(pattern.fullmatch, (words, _words(column.label))))


def _in_families(possible: list[Description], columns: Sequence[Description]) -> list[Description]:
    stems = Counter(stem(column.name) for column in possible)
    kept = {column.name for column in possible if stems[stem(column.name)] > 1 or column.is_scale}
    kept |= {it.name for it in possible if it.name.endswith("?") and it.answers == ("no", "yes")}
    places = {column.name: at for at, column in enumerate(columns)}
    runs = [possible[:1]]
    for before, column in pairwise(possible):
        shared = set(before.answers) & set(column.answers)
        most = max(len(before.answers), len(column.answers))
        # On a longer scale, one step may have gone unchosen.
        alike = len(shared) == most > 0 or len(shared) == most - 1 > 2
        if not alike or places[column.name] != places[before.name] + 1:
            runs.append([])
        runs[-1].append(column)
    kept |= {column.name for run in runs if len(run) >= _LEAST_FAMILY for column in run}
    if len(kept) < 2:
        return []
    return [column for column in possible if column.name in kept or column.kind == "list"]
