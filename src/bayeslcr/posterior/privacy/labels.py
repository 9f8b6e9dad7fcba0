"""Wordings that few respondents gave, which they may have typed themselves."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.columns.free_text import RARE, SMALLEST_GROUP
from bayeslcr.data.columns.ordering import is_step
from bayeslcr.data.columns.splitting import member_name
from bayeslcr.data.columns.ticks import ANSWERS
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.columns.wording import is_aside, is_mark
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.reading import DISTINCT
from bayeslcr.data.text import NUMBER, key
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.rare_predictors import Predictors
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.small_groups import by_item, code_sizes, rare, respondents_with, tally

P = TypeVar("P", bound=Posterior)
Renaming = dict[str, dict[str, str]]  # by column, each wording and what stands in for it

_LONGEST_SCALE = 100


def is_stock(text: str, largest: int = 10) -> bool:
    """Whether any questionnaire might offer it: a small number, a step of a scale, a non-answer."""
    word = key(text)
    if NUMBER.fullmatch(word):
        return float(word).is_integer() and abs(float(word)) <= largest
    return word in ("", RARE, EXTREME, DISTINCT) or is_step(word) or is_aside(word) or is_mark(word)


def answer_sizes(dataset: Dataset) -> list[np.ndarray]:
    """Count, for each coded item, the respondents who gave each answer, at any wave."""
    return [
        code_sizes(given, dataset.counts, len(item.answers))
        for item, given in zip(dataset.codebook.coded, by_item(dataset.answers), strict=True)
    ]


def rare_wordings(dataset: Dataset, outcomes: pd.DataFrame) -> tuple[Renaming, Renaming]:
    """Choose stand-ins for the rare wordings.

    The first result is for the items' answers and the predictors' categories, and the second for
    the options in columns of lists. An answer needs none if it was on offer, which is taken to be
    so if it is a step of its item's scale, or common among all the items.
    """
    items = dataset.codebook.coded
    sizes = answer_sizes(dataset)
    given: Counter[str] = Counter()
    for item, tallies in zip(items, sizes, strict=True):
        given.update(dict(zip(map(key, item.answers), tallies, strict=True)))

    def is_offered(item: Item, answer: str) -> bool:
        on_scale = item.ordered and not NUMBER.fullmatch(answer)
        return on_scale or given[key(answer)] >= SMALLEST_GROUP or is_stock(answer, _LONGEST_SCALE)

    found = {
        item.name: [text for text in item.answers if not is_offered(item, text)] for item in items
    }
    for predictors in (Predictors.of_classes(dataset), Predictors.of_transitions(dataset)):
        for name, levels in predictors.rare_levels.items():
            texts = [*found.get(name, ()), *(text for text in levels if not is_stock(text))]
            found[name] = list(dict.fromkeys(texts))

    ticked = {item.name: tallies[-1] for item, tallies in zip(items, sizes, strict=True)}
    for frame in (dataset.transition_predictors, dataset.predictors, outcomes):
        for name, column in frame.select_dtypes("category").items():
            ticked[name] = respondents_with(column == ANSWERS[-1], dataset.counts)
    options = {
        column: [
            text
            for text in texts
            if ticked.get(member_name(column, text), 0) < SMALLEST_GROUP and not is_stock(text)
        ]
        for column, texts in dataset.codebook.layout.split.items()
    }
    return _numbered(found), _numbered(options)


def rare_categories(frame: pd.DataFrame, counts: Integers) -> Renaming:
    """Choose stand-ins for the rare categories in each categorical column of a frame."""
    return _numbered(
        {
            name: [text for text in rare(tally(column, counts)) if not is_stock(text)]
            for name, column in frame.select_dtypes("category").items()
        }
    )


def with_stand_ins(frame: pd.DataFrame, labels: Renaming) -> pd.DataFrame:
    """Rename the categories of those columns of a frame that ``labels`` has stand-ins for."""
    frame = frame.copy(deep=False)
    for name in labels.keys() & set(frame):
        frame[name] = frame[name].cat.rename_categories(labels[name])
    return frame


def _numbered(wordings: Mapping[str, Sequence[str]]) -> Renaming:
    return {
        name: {text: f"(rare {number})" for number, text in enumerate(texts, start=1)}
        for name, texts in wordings.items()
        if texts
    }


def reworded(posterior: P, labels: Renaming, options: Renaming) -> P:
    """Put the stand-ins in place of those wordings, everywhere but in the convergence table."""
    dataset = posterior.dataset
    names: dict[str, str] = {}  # of the columns made from lists
    qualified: dict[str, str] = {}  # where a label is part of a longer name
    for column, renaming in options.items():
        names |= {
            member_name(column, old): member_name(column, new) for old, new in renaming.items()
        }
    for name, renaming in labels.items():
        qualified |= {f"{name}[{old}]": f"{name}[{new}]" for old, new in renaming.items()}
    codebook = Codebook.from_json(_codebook(posterior.codebook.to_json(), labels, options, names))
    frames = {
        "predictors": with_stand_ins(dataset.predictors, labels),
        "transition_predictors": with_stand_ins(dataset.transition_predictors, labels),
    }
    renamed = {option: frame.rename(columns=names) for option, frame in frames.items()}
    dataset = replace(dataset, codebook=codebook, **renamed)

    def everywhere(value: Any) -> Any:
        return _rewritten(_rewritten(value, qualified), names)

    provenance = Provenance(**everywhere(asdict(posterior.provenance)))
    if given := posterior.labels:  # What stands for a rare wording would say as much as it.
        kept = {name: text for name, text in given.items() if everywhere(name) == name}
        provenance = replace(provenance, reading=provenance.reading | {"labels": kept})
    for option, frame in frames.items():
        if formula := provenance.reading.get(option):  # It can name a reference category.
            categories = {old: new for name in frame for old, new in labels.get(name, {}).items()}
            reading = provenance.reading | {option: _rewritten(formula, categories)}
            provenance = replace(provenance, reading=reading)
    subscales = tuple(
        replace(subscale, items=tuple(names.get(item, item) for item in subscale.items))
        for subscale in posterior.attachments.subscales
    )
    attachments = replace(
        posterior.attachments,
        subscales=subscales,
        outcomes=posterior.attachments.outcomes.rename(columns=names),
        survival=posterior.attachments.survival.rename(columns=names),
        covariates=posterior.attachments.covariates.rename(columns=names),
    )
    return replace(
        posterior,
        specification=Specification.from_json(everywhere(posterior.specification.to_json())),
        codebook=codebook,
        provenance=provenance,
        respondents=dataset,
        attachments=attachments,
    )


def _codebook(content: Any, labels: Renaming, options: Renaming, names: dict[str, str]) -> Any:
    """Reword a codebook's JSON. In new rows, a wording that it lacks then counts as a rare one."""
    designs = list(filter(None, [content, content["waves"]]))
    for column in content["items"] + [it for design in designs for it in design["variables"]]:
        if renaming := labels.get(column["name"]):
            field = "answers" if "answers" in column else "levels"
            column[field] = [renaming.get(text, text) for text in column[field]]
            column["codes"] = [renaming.get(code, code) for code in column["codes"]]
            column["missing"].append(RARE)
        column["label"] = names.get(column["name"], column["label"])
    for factor in (factor for design in designs for term in design["terms"] for factor in term):
        reference = factor["reference"]
        factor["reference"] = labels.get(factor["name"], {}).get(reference, reference)
    lists = content["layout"]["split"]
    for name, renaming in options.items():
        lists[name] = list(
            dict.fromkeys([*(renaming.get(text, text) for text in lists[name]), RARE])
        )
    return _rewritten(content, names)


def _rewritten(value: Any, changes: Mapping[str, str]) -> Any:
    """Change each of these texts wherever it stands as whole words, in nested plain values."""
    if not changes:
        return value
    longest_first = "|".join(map(re.escape, sorted(changes, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)")

    def changed(part: Any) -> Any:
        if isinstance(part, dict):
            return {changed(name): changed(entry) for name, entry in part.items()}
        if isinstance(part, list | tuple):
            return [changed(entry) for entry in part]
        return pattern.sub(lambda found: changes[found[0]], part) if isinstance(part, str) else part

    return changed(value)
