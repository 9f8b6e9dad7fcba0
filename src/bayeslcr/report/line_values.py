"""The one number for each item and class that the line plot draws."""

from typing import NamedTuple

import numpy as np

from bayeslcr.data.codebook import Item
from bayeslcr.data.options.codes import Codes
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.combined import combined_answers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_scores
from bayeslcr.report.censoring import uncensored_note
from bayeslcr.report.distributions import by_item, by_row, item_estimates, moments


class Panel(NamedTuple):
    """Items that share an axis."""

    items: list[Item]
    answers: list[str]  # the answer whose probability each item shows, if the axis can't name it
    values: Floats  # (item, class, [mean, lower, upper])
    axis: str
    limits: tuple[float, float] | None = None
    ticks: dict[float, str] | None = None
    note: str = ""


def panels(posterior: Posterior, items: list[Item], combine: Codes) -> list[Panel]:
    """Return a panel for the items with answers and one for the measured items.

    With ``combine``, there is only a panel of the items that have those answers.
    """
    if combine is not None:
        return [_combined(posterior, items, combine)]
    coded = [item for item in items if not item.measured]
    measured = [item for item in items if item.measured]
    found = [_coded(posterior, coded)] if coded else []
    return found + ([standardised(posterior, measured)] if measured else [])


def _probabilities(items: list[Item], answers: list[str], values: list[Floats]) -> Panel:
    if len(set(answers)) == 1:
        axis, answers = f"Probability of “{answers[0]}”", [""] * len(items)
    else:
        axis = "Probability of that answer"
    return Panel(items, answers, np.array(values), axis, (0, 1))


def _combined(posterior: Posterior, items: list[Item], combine: Codes) -> Panel:
    estimates = by_row(combined_answers(posterior, combine))
    wordings = dict(estimates.keys())
    items = [item for item in items if item.name in wordings]
    keys = [(item.name, wordings[item.name]) for item in items]
    return _probabilities(items, [wording for _, wording in keys], [estimates[key] for key in keys])


def _coded(posterior: Posterior, items: list[Item]) -> Panel:
    """Use an ordered item's mean, and else the probability of its most distinctive answer."""
    means = by_item(posterior.means)
    scaled = [item.name in means and len(item.answers) > 2 for item in items]
    scales = {tuple(answer_scores(item)) for item in items}
    if all(scaled) and len(scales) == 1:
        scores = answer_scores(items[0])
        is_alike = len({item.answers for item in items}) == 1 and len(scores) <= 8
        ticks = dict(zip(scores, items[0].answers, strict=True)) if is_alike else None
        values = np.array([means[item.name] for item in items])
        limits = scores.min(), scores.max()
        return Panel(items, [""] * len(items), values, "Mean answer", limits, ticks)

    profiles = dict(zip(posterior.codebook.items, item_estimates(posterior), strict=True))
    answers, rows = [], []
    for item, has_scale in zip(items, scaled, strict=True):
        if has_scale:
            first, last = answer_scores(item)[[0, -1]]
            shares = (means[item.name] - first) / (last - first)
            answers.append("")
            rows.append(shares if first < last else shares[:, [0, 2, 1]])
        else:
            at = most_telling(profiles[item])
            answers.append(item.answers[at])
            rows.append(profiles[item][at])
    note = ""
    if any(answer and len(item.answers) > 2 for item, answer in zip(items, answers, strict=True)):
        note = "An item with no known order has the answer on which the classes differ most. "
    if not any(scaled):
        return _probabilities(items, answers, rows)._replace(note=note)
    if any(answers):
        note += "Where an answer is named, the number is its probability. "
    note = f"Each item's answers are scaled from 0, the first, to 1, the last. {note}"
    return Panel(items, answers, np.array(rows), "Mean answer, from 0 to 1", (0, 1), note=note)


def most_telling(estimates: Floats) -> int:
    """Return the second of two answers, and else the one on which the classes differ most."""
    means = estimates[..., 0]
    gaps = np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1)
    return 1 if len(means) == 2 else int(np.nan_to_num(gaps).argmax())


def standardised(posterior: Posterior, items: list[Item]) -> Panel:
    """Standardise the class means by the mean and sd of the mixture of the described classes."""
    shares, estimates = posterior.draws.shares.mean(axis=0), moments(posterior)
    values = []
    for item in items:
        means, sds = estimates[item.name].means, estimates[item.name].sds[:, 0]
        weights = np.where(np.isnan(means[:, 0]), np.nan, shares)
        weights /= np.nansum(weights) or np.nan
        centre = np.nansum(weights * means[:, 0])
        variance = np.nansum(weights * (sds**2 + (means[:, 0] - centre) ** 2))
        values.append((means - centre) / (np.sqrt(variance) or np.nan))
    axis, note = "Mean, in SDs from the overall mean", uncensored_note(items)
    return Panel(items, [""] * len(items), np.array(values), axis, note=note and f"{note} ")
