"""Posterior predictive checks of local independence and of the total score.

Each replicate takes one draw of the parameters and of every respondent's class, and gives new
answers to the items that the respondent answered. Real and replicated answers then have the same
distribution if the model holds, whatever is missing (Gelman, Meng and Stern 1996).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.text import counted
from bayeslcr.kernels.state import Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.dependence import ALARM, Dependence
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.subscales import answer_numbers
from bayeslcr.sampling.threads import serial_algebra

_MOST_CELLS = 1_000_000  # respondents by answers, in one replicate
_FEWEST_RESPONDENTS = 500
_MOST_PAIRED_ANSWERS = 400
_WORK = 60_000_000  # cells in all replicates
_FEWEST_DRAWS = 20


@dataclass(frozen=True, eq=False)
class Checks:
    """Whether data simulated from the fit look like the real data.

    Attributes
    ----------
    pairs
        By item pair, worst first: the ``correlation`` of their answers within classes, their
        ``excess`` dependence in standard deviations of the replicates, a ``p_value`` adjusted for
        the number of pairs, and whether that is under 0.05 (``flagged``).
    total_score
        Respondents ``observed`` and ``expected`` at each total of the answered items, with the
        central 95% of the replicates.
    total_flagged
        Whether the totals differ from the replicates' by more than chance.
    verdict
        The findings in plain words, with any subsampling.
    """

    pairs: pd.DataFrame
    total_score: pd.DataFrame
    total_flagged: bool
    verdict: str


def check(posterior: Posterior) -> Checks:
    dataset, items = posterior.dataset, posterior.codebook.items
    rng = np.random.default_rng([posterior.specification.seed, 1])
    levels = np.array([len(item.answers) for item in items])
    counts, most = dataset.counts, max(_FEWEST_RESPONDENTS, _MOST_CELLS // levels.sum())
    if counts.sum() > most:
        counts = np.bincount(
            np.searchsorted(counts.cumsum(), rng.choice(counts.sum(), most, False), "right"),
            minlength=len(counts),
        )
    kept = np.flatnonzero(counts)
    counts, design = counts[kept], posterior.codebook.design.matrix(dataset.predictors.iloc[kept])
    draws = posterior.draws.spread(int(np.clip(_WORK // (counts.sum() * levels.sum()), 100, 400)))
    classifier = Classifier(dataset.answers[kept], levels.tolist(), design, counts)
    answers = np.repeat(dataset.answers[kept].T, counts, axis=1).copy()

    # Items that the classes rest on come first, if not all can be paired.
    order = np.lexsort([rng.random(len(items)), posterior.item_inclusion.to_numpy() < 0.5])
    paired = np.sort(order[levels[order].cumsum() <= _MOST_PAIRED_ANSWERS])
    dependence = Dependence(answers, levels, paired)
    first = np.array([_first_score(answer_numbers(item)) for item in items]) @ (answers >= 0)
    absent, totals = answers < 0, []
    with serial_algebra():
        for profiles, labels in zip(
            draws.profiles, classifier.labels(rng, draws, counts), strict=True
        ):
            replicate = _replicate(rng, profiles, labels, levels)
            totals.append(first + np.where(absent, 0, replicate).sum(axis=0))
            replicate[absent] = -1
            dependence.add(profiles, labels, replicate)
    pairs = dependence.table([items[at].name for at in paired])
    table, p_value = _total_score(first + np.maximum(answers, 0).sum(axis=0), np.array(totals))

    lines = [_pair_finding(pairs), _total_finding(p_value < ALARM)]
    if len(draws) < _FEWEST_DRAWS:
        lines = [f"With only {counted(len(draws), 'draw')}, the checks can tell nothing."]
    if counts.sum() < dataset.counts.sum():
        lines.append(
            f"The checks use a random {counts.sum():,} of the {dataset.counts.sum():,} respondents."
        )
    if len(paired) < len(items):
        lines.append(
            f"Pairs were checked among a random {len(paired):,} of the {len(items):,} items, "
            "included items first."
        )
    return Checks(pairs, table, bool(p_value < ALARM), " ".join(lines))


def _first_score(numbers: Floats | None) -> int:
    """Answers count up from their first number if numbered in steps of one, and else from 1."""
    steps = numbers is not None and np.all(np.diff(numbers) == 1) and abs(numbers[0]) <= 10
    return int(numbers[0]) if numbers is not None and steps else 1


def _replicate(
    rng: np.random.Generator,
    profiles: NDArray[np.float32],
    labels: NDArray[np.int8],
    levels: Integers,
) -> NDArray[np.int8]:
    """(item, respondent) new answers."""
    points = rng.random((len(levels), len(labels)), np.float32)
    answers, starts = np.zeros(points.shape, np.int8), levels.cumsum() - levels
    members = (labels == np.arange(len(profiles))[:, None]).astype(np.float32)
    for step in range(levels.max() - 1):
        chances = np.where(step < levels - 1, profiles[:, starts + np.minimum(step, levels - 1)], 2)
        points -= chances.T @ members
        answers += points >= 0
    return answers


def _total_score(observed: Integers, replicated: Integers) -> tuple[pd.DataFrame, float]:
    """The table, and a p-value for the largest gap at any one score or in the running total."""
    totals = np.vstack([observed, replicated])
    low, high = totals.min(), totals.max()
    counts = np.array([np.bincount(own - low, minlength=high - low + 1) for own in totals])
    both = np.hstack([counts, counts.cumsum(axis=1)]) / len(observed)
    steady = 2 * np.sqrt(len(observed)) * np.arcsin(np.sqrt(both))  # variance near 1 at any count
    gaps = (np.abs(steady - steady.mean(axis=0)) / np.hypot(steady.std(axis=0), 0.5)).max(axis=1)
    lower, upper = np.quantile(counts[1:], [0.025, 0.975], axis=0)
    table = pd.DataFrame(
        {
            "observed": counts[0],
            "expected": counts[1:].mean(axis=0),
            "lower": lower,
            "upper": upper,
        },
        pd.RangeIndex(low, high + 1, name="score"),
    )
    return table, float(np.mean(gaps >= gaps[0]))


def _pair_finding(pairs: pd.DataFrame) -> str:
    flagged = pairs.index[pairs["flagged"]]
    if not len(pairs):
        return "There is no pair of items to check."
    if not len(flagged):
        return "No pair of items is more closely related than the classes explain."
    worst = "; ".join(f"{item} and {other}" for item, other in flagged[:3])
    return (
        f"{len(flagged):,} of {counted(len(pairs), 'item pair')} "
        f"{'is' if len(flagged) == 1 else 'are'} more closely related than the classes explain "
        f"({'most of all ' * (len(flagged) > 3)}{worst}). Such dependence can add classes and "
        "overstate certainty. Consider more classes, or merging or dropping overlapping items."
    )


def _total_finding(flagged: bool) -> str:
    if flagged:
        return "The model does not reproduce the distribution of the total score."
    return "The total score is distributed as the model expects."
