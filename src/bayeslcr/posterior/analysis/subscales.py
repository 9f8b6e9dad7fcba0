"""Subscales: declaring them, scoring rows, and each class's profile over them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook, Item, SetAside
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.codes import Codes, spelled
from bayeslcr.data.options.doubts import Doubtful
from bayeslcr.data.options.names import Names
from bayeslcr.data.options.request import Request
from bayeslcr.data.scoring import order_doubts
from bayeslcr.data.text import key, listed, quoted, tidy
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.description import Groups
from bayeslcr.posterior.attachments import Subscale
from bayeslcr.posterior.population.design_variance import PROBABILITY
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_scores, answer_slices
from bayeslcr.posterior.tables import ordered_index


def declare(codebook: Codebook, subscales: Any, answers: Codes) -> tuple[Subscale, ...]:
    """Read ``{name: items}``. A minus sign before an item or pattern reverses its scores."""
    if not isinstance(subscales, Mapping):
        raise InputError(
            "Give subscales as {'name': ['q1', 'q2']} (--subscales name=q1,q2), not as "
            f"{type(subscales).__name__}."
        )
    items = {item.name: item for item in codebook.items}
    set_aside = {item.name: item for item in codebook.set_aside}
    names = Names([*items, *set_aside])
    declared = _declared(names, answers)
    members = {title: _members(names, title, selection) for title, selection in subscales.items()}
    in_model = {
        title: [items[name] for name in reverse if name in items]
        for title, reverse in members.items()
    }
    _check_coded(in_model)
    _check_orders(list(in_model.values()), answers)
    declared_subscales = []
    for title, reverse in members.items():
        modelled = in_model[title]
        for item in modelled:
            if item.name not in declared:
                _check_steps(item, modelled)
        scores = {}
        given = {}
        for name in reverse:
            if name in items:
                item = items[name]
            else:
                item, given[name] = _scale_of_constant(title, set_aside[name], modelled)
            steps = answer_scores(item)
            scores[name] = (steps.min() + steps.max() - steps if reverse[name] else steps).tolist()
        declared_subscales.append(Subscale.of(tidy(title), scores, given))
    return tuple(declared_subscales)


def _members(names: Names, title: str, selection: Any) -> dict[str, bool]:
    """Return a subscale's items, and whether each is reversed."""
    reverse: dict[str, bool] = {}
    for part in names.parts(selection):
        minus = part.startswith("-") and part not in names
        try:
            chosen = [names.names[index] for index in names.select([part[minus:]]).values()]
        except InputError as error:
            raise InputError(
                f"The subscale {quoted(title)} can hold only the fit's items. {error}"
            ) from None
        reverse |= {name: minus or reverse.get(name, False) for name in chosen}
    if not reverse:
        raise InputError(f"The subscale {quoted(title)} has no items. Name some.")
    return reverse


def _declared(names: Names, answers: Codes) -> set[str]:
    """Return the items whose answers the user listed."""
    if answers is None:
        return set()
    keys = answers if isinstance(answers, Mapping) else ["*"]
    return {
        name
        for part in names.parts(list(keys))
        for name in ([names.names[names.position(part)]] if part in names else names.glob(part))
    }


def _check_coded(subscales: Mapping[str, Sequence[Item]]) -> None:
    for title, items in subscales.items():
        if measured := [item.name for item in items if item.measured]:
            raise InputError(
                f"The subscale {quoted(title)} holds {listed(measured)}, and a measured item has "
                "no lowest and highest score. Leave such items out of it, or make them ordinal in "
                "types= (--types). Their means by class are in fit.means."
            )


def _check_orders(subscales: Sequence[Sequence[Item]], answers: Codes) -> None:
    """Raise one error for all the items whose order is a guess."""
    if doubts := [doubt for items in subscales for doubt in order_doubts(items)]:
        raise Doubtful(list(dict.fromkeys(doubts)), Request.of(answers=answers))


def _check_steps(item: Item, members: Sequence[Item]) -> None:
    """Refuse an item that lacks answers which another in its subscale has, as scores need all."""
    keys = [key(answer) for answer in item.answers]
    for other in members:
        if set(keys) < set(map(key, other.answers)):
            raise InputError(
                f"The item {quoted(item.name)} has only the answers {listed(item.answers)}, while "
                f"{quoted(other.name)} in its subscale has {listed(other.answers)}. To score it, "
                f"list all that it offers, as in {spelled('answers', item.name, other.answers)}."
            )


def _scale_of_constant(title: str, item: SetAside, members: Sequence[Item]) -> tuple[Item, int]:
    """Return the scale of an item on which everyone gave one answer, and that answer's position.

    Unless it has a scale of its own, it takes the one that all the other items in its subscale
    share.
    """
    problem = f"The subscale {quoted(title)} holds {quoted(item.name)}, but {item.reason}."
    if item.answer is None:
        raise InputError(f"{problem} Take it out of the subscale.")
    alike = [other for other in members if item.scale in ((), other.answers)]
    if len({(other.answers, other.codes) for other in alike}) == 1:
        scale = alike[0]
    else:
        scale = Item(item.name, item.name, item.scale)
    keys = [key(answer) for answer in scale.answers]
    if len(keys) > 1 and key(item.answer) in keys:
        position = keys.index(key(item.answer))
        if item.code is None or scale.codes[position : position + 1] == (item.code,):
            return scale, position
    raise InputError(
        f"{problem} To score it, list all the answers that it offers in answers= (--answers)."
    )


def row_scores(dataset: Dataset, subscales: Sequence[Subscale]) -> Floats:
    """Return the (row used, subscale) sums of scores, which are NaN where an answer is missing.

    In a panel study they are (row used, wave, subscale), and NaN at a missed wave. Who skipped a
    constant item is not kept, so it counts as the answer that everyone else gave.
    """
    position = {item.name: index for index, item in enumerate(dataset.codebook.coded)}
    sums = np.zeros((len(subscales), *dataset.answers.shape[:-1]))
    for total, subscale in zip(sums, subscales, strict=True):
        total += subscale.offset
        for name, scores in zip(subscale.items, subscale.scores, strict=True):
            total += np.array([*scores, np.nan])[dataset.answers[..., position[name]]]
    sums[:, ~dataset.attended.reshape(sums.shape[1:])] = np.nan
    return np.moveaxis(sums, 0, -1)


def profiles(posterior: Posterior, groups: Groups | None) -> pd.DataFrame:
    """Estimate each class's expected subscale scores, rescaled from 0 (lowest) to 1 (highest).

    An expected score is the sum over items and answers of score times P(answer | class). With
    ``groups``, the observed mean of those assigned to the class is beside it. In a panel study
    they must be groups of occasions.
    """
    subscales = posterior.attachments.subscales
    classes = posterior.classes
    slices = answer_slices(posterior.codebook)
    lowest = np.array([subscale.lowest for subscale in subscales], float)
    highest = np.array([subscale.highest for subscale in subscales], float)
    means = np.zeros((len(posterior.draws), len(subscales), len(classes)))
    for s, subscale in enumerate(subscales):
        means[:, s] = subscale.offset
        for name, scores in zip(subscale.items, subscale.scores, strict=True):
            means[:, s] += posterior.draws.profiles[:, :, slices[name]] @ np.array(scores)
    entries = [(subscale.name, latent_class) for subscale in subscales for latent_class in classes]
    index = ordered_index(entries, ["subscale", "class"])
    scaled = (means - lowest[:, None]) / (highest - lowest)[:, None]
    table = posterior.design_variance.estimates(scaled, index, PROBABILITY)
    if groups is not None:
        observed = (row_scores(posterior.dataset.occasions, subscales) - lowest) / (
            highest - lowest
        )
        table["assigned_mean"] = [
            mean for sums in observed.T for mean in groups.describe(sums)["mean"]
        ]
    return table
