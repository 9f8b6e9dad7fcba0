"""The answers that are typical of each class, and the table of the classes at a glance."""

import math
from dataclasses import dataclass

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.censoring import uncensored_note
from bayeslcr.report.classes import (
    classes_left_out,
    has_classes,
    has_contrasts,
    has_shares,
    small_classes,
    undescribed,
)
from bayeslcr.report.distributions import Moments, item_estimates, moments
from bayeslcr.report.naming import Naming, item_labels
from bayeslcr.report.tables import class_cells
from bayeslcr.report.trajectories.estimates import course, course_times
from bayeslcr.report.wording import joined, number, percent, share_text

LEAST_GAP = 0.1  # in an answer's probability, for it to be called typical of a class
_MOST_TYPICAL = 3


@dataclass(frozen=True)
class TypicalAnswer:
    """An answer, or a measured item's mean, that sets one class apart from the others."""

    item: str
    answer: str | None  # None for the mean of a measured item
    inside: float  # the answer's probability, or the item's mean, in the class
    outside: float  # the same in all the other classes together
    gap: float  # how far apart those are, as a difference in probability

    @property
    def means(self) -> tuple[str, str]:
        """The two means as text, with enough decimals for two digits of their difference."""
        decimals = max(1 - math.floor(math.log10(abs(self.inside - self.outside))), 0)
        return number(self.inside, decimals), number(self.outside, decimals)


def typical_answers(posterior: Posterior, k: int) -> list[TypicalAnswer]:
    """Return the answers and means that most set class ``k`` apart from everyone else.

    An answer that only a few respondents gave at all is typical of no class.
    """
    small = small_classes(posterior)
    others = ~small & (np.arange(len(small)) != k)
    if undescribed(posterior, k) or not others.any():
        return []
    shares = posterior.shares["mean"].to_numpy()
    weights = shares[others]
    candidates = [_typical_mean(item, k, shares) for item in moments(posterior).values()]
    for item, estimates in zip(posterior.codebook.items, item_estimates(posterior), strict=True):
        if item.measured:
            continue
        inside, outside = estimates[:, k, 0], estimates[:, others, 0] @ weights / weights.sum()
        givers = posterior.provenance.respondents * estimates[:, ~small, 0] @ shares[~small]
        gaps = np.where(givers >= SMALLEST_GROUP, inside - outside, 0.0)
        at = np.argmax(gaps)
        candidates.append(
            TypicalAnswer(item.name, item.answers[at], inside[at], outside[at], gaps[at])
        )
    clear = [typical for typical in candidates if typical.gap >= LEAST_GAP]
    return sorted(clear, key=lambda typical: -typical.gap)[:_MOST_TYPICAL]


def _typical_mean(estimates: Moments, k: int, shares: Floats) -> TypicalAnswer:
    """Compare a measured item's mean in class ``k`` with that in the other classes.

    The gap is 2 Phi(d / 2) - 1 for Cohen's d. For two normal distributions, that is the difference
    in the probability of passing the midpoint of their means.
    """
    name = estimates.item.name
    means = estimates.means[:, 0]
    variances = estimates.sds[:, 0] ** 2
    others = ~np.isnan(means) & (np.arange(len(means)) != k)
    if not others.any():
        return TypicalAnswer(name, None, means[k], np.nan, np.nan)
    outside = np.average(means[others], weights=shares[others])
    variance = np.average((variances + (means - outside) ** 2)[others], weights=shares[others])
    d = abs(means[k] - outside) / math.sqrt((variances[k] + variance) / 2)
    return TypicalAnswer(name, None, means[k], outside, math.erf(d / math.sqrt(8)))


def _described(typical: TypicalAnswer, label: str) -> str:
    if typical.answer is None:
        return f"{label}: mean {' against '.join(typical.means)}"
    return (
        f"{label} “{typical.answer}”: {percent(typical.inside)} against {percent(typical.outside)}"
    )


def overview(posterior: Posterior) -> list[TableBlock]:
    """Tabulate each class's share and typical answers."""
    if not has_classes(posterior) or not has_shares(posterior):
        return []
    labels, rows = item_labels(posterior), list[Row]()
    for k, name in enumerate(class_cells(posterior)):
        text = "\n".join(
            _described(typical, labels[typical.item]) for typical in typical_answers(posterior, k)
        )
        if posterior.codebook.growth:
            text = "\n".join(course(posterior, k, Naming(posterior)))
        if reason := undescribed(posterior, k):
            text = reason
        elif not has_contrasts(posterior):
            text = "No other class to compare it with"
        rows.append(
            [name, text or "None stands out", Cell(*share_text(posterior.shares.iloc[k], 1))]
        )
    what = "Typical answers are those that the class gives most often"
    if not posterior.codebook.coded:
        what = "Typical answers are the means that stand out most"
    elif posterior.codebook.measured:
        what += ", or the means that stand out most,"
    others = "described classes" if small_classes(posterior).any() else "classes"
    note = (
        f"{classes_left_out(posterior)}{what} compared with all other {others} together. Shares "
        f"{'are averaged over the waves, and ' * bool(posterior.codebook.waves)}have 95% intervals."
    )
    note = joined(note, uncensored_note(posterior.codebook.measured))
    head = ["Class", "Typical answers", "Share"]
    if posterior.codebook.growth:
        head[1] = f"Mean curve at {course_times(posterior, Naming(posterior))}"
        note = f"{classes_left_out(posterior)}Shares have 95% intervals."
    return [TableBlock("The classes at a glance", head, rows, note, words=2, open_rows=len(rows))]
