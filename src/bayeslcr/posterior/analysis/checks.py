"""Posterior predictive checks of pairs, single items, direct effects and the total score.

Each replicate takes one draw of the parameters and of every respondent's class, and draws new
answers (Gelman, Meng and Stern 1996). Pairs are checked on those who answered both items. For the
total, the replicate fills in what is missing, so that skipping items after some answers is not
flagged. A measured item is cut into bands, which stand in for answers.

In a panel study a replicate is given a draw of each person's whole path, and the checks pool the
waves that were attended. An answer's residual has mean zero whatever came before it, so dropout
that depends on earlier answers is not flagged.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.text import counted
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.analysis.banded import Banded
from bayeslcr.posterior.analysis.check_weights import CheckWeights
from bayeslcr.posterior.analysis.discrepancy import standardised
from bayeslcr.posterior.analysis.invariance import (
    InvarianceCheck,
    direct_finding,
    unmodelled_predictors,
)
from bayeslcr.posterior.analysis.mixture_components import ComponentDraws
from bayeslcr.posterior.analysis.pair_check import PairCheck
from bayeslcr.posterior.analysis.remedies import pair_finding, total_finding
from bayeslcr.posterior.analysis.shapes import check_shapes, shape_finding
from bayeslcr.posterior.analysis.total_score import TotalScore
from bayeslcr.posterior.analysis.trajectory_checks import form_findings, form_table
from bayeslcr.posterior.analysis.wave_checks import WaveChecks, wave_findings, wave_table
from bayeslcr.posterior.bands import QUARTILES
from bayeslcr.posterior.occasions import occasion_rows
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import band_starts
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.threads import serial_algebra

_MOST_CELLS = 1_000_000  # respondents times answers, in one replicate
_FEWEST_RESPONDENTS = 500
_MOST_PAIRED_ANSWERS = 400
_WORK = 60_000_000  # respondents times answers, in all the replicates together
_FEWEST_DRAWS = 100
_DESIGN_EFFECT_DRAWS = 20
_TOTAL_SIGNIFICANCE = 0.05
_NO_TOTAL = "Measured items have no common unit, so there is no total score to check."
_COUNT_COLUMNS = ["observed", "expected", "lower", "upper"]
_IMPUTED = "For the total, missing answers are drawn from the model."
SATURATED = (
    "With so few items, the classes can reproduce their dependence whether or not the model is "
    "right, so no check can support it."
)


@dataclass(frozen=True, eq=False)
class Checks:
    """Whether data simulated from the fit look like the real data.

    Attributes
    ----------
    pairs
        By item pair, worst first: the ``correlation`` of their answers within classes, their
        ``excess`` dependence in standard deviations of the replicates, a ``p_value`` adjusted for
        the number of pairs, and whether that is under 0.01 (``flagged``). The correlation is
        blank unless the order of both items' answers is certain; the rest needs no order.
        A measured item enters by its quartile.
    items
        By item that is not categorical, worst first: its ``type``, and the share of respondents
        who are ``misplaced``, as they would have to change answer or band for each class to have
        the model's distribution. ``excess`` and ``p_value`` are as for pairs. It is ``flagged``
        if that is under 0.01 and at least 3% are misplaced.
    direct
        By predictor and item, worst first: the share of respondents who are ``misplaced``, as they
        would have to change answer for the predictor's levels to answer alike within each class.
        The rest is as for pairs. A numeric predictor enters by its quartile.
    waves
        In a panel study, the checks over time, by ``check`` and ``item``. ``"stability"`` is
        whether a person's answers to an item are more alike across waves than the model explains,
        and its ``effect`` is their correlation within classes. ``"meaning"`` is whether a class
        answers an item differently at different waves, and its ``effect`` is the share misplaced,
        as in ``direct``. ``"history"`` is whether people are in their class of two waves before
        more often than expected, and its ``effect`` is that residual correlation. The item
        ``"(all)"`` tests the items' total, or the paths. The rest is as for pairs, and each check's
        p-values are adjusted for its own number of rows. Meaning is left out if the fit has direct
        effects of the wave, and history needs three waves and two classes.
    curves
        In a study of trajectories, these are the only checks: the likelihood-ratio ``statistic``,
        ``df`` and ``p_value`` against curves of one degree more (``"shape"``), and against residual
        variances by class (``"variances"``). One is ``flagged`` if p is under 0.01, and the log
        likelihood rises by over 0.01 for each person.
    total_score
        Respondents ``observed`` and ``expected`` at each total, with the central 95%
        of the replicates. Missing answers are drawn from the model, so ``observed`` is a mean.
        The total leaves out measured items, and with no others the table is empty.
    total_flagged
        Whether the totals differ from the replicates' by more than chance.
    verdict
        The findings in plain words, with any subsampling.
    total_meaning
        What the total adds up, in plain words.
    total_bands
        As ``total_score``, in bands of at least five respondents from the ``first`` score to the
        ``last``. A band that pools a tail has no outer end. Shareable outputs show this one.
    conclusive
        Whether there were enough draws for a check to fail.
    scope
        The sentences of the verdict on any subsampling.
    is_saturated
        Whether there are so few items that passing a check of pairs or of the total shows nothing.
        Such checks are then reported only if they fail, as they may under a prior.
    """

    pairs: pd.DataFrame
    items: pd.DataFrame
    direct: pd.DataFrame
    waves: pd.DataFrame
    curves: pd.DataFrame
    total_score: pd.DataFrame
    total_flagged: bool
    verdict: str
    total_meaning: str
    total_bands: pd.DataFrame
    conclusive: bool
    scope: str
    is_saturated: bool

    @property
    def has_total(self) -> bool:
        """Whether there is a check of the total score to report."""
        return self.total_flagged or bool(len(self.total_score) and not self.is_saturated)

    @property
    def has_any(self) -> bool:
        """Whether there is any check to report."""
        tables = self.pairs, self.items, self.direct, self.waves
        return self.conclusive and (self.has_total or any(map(len, tables)))


def check(posterior: Posterior) -> Checks:
    """Run all the checks on one set of replicates, subsampling respondents and items if many."""
    if posterior.codebook.growth:
        return _of_trajectories(posterior)
    dataset, occasions = posterior.dataset, posterior.dataset.occasions
    items = posterior.codebook.items
    rng = np.random.default_rng([posterior.specification.seed, 1])
    banded = Banded.of(occasions, QUARTILES)
    levels = banded.levels
    cells = levels.sum() * dataset.attended.shape[1]
    counts = _subsample(rng, dataset.counts, max(_FEWEST_RESPONDENTS, _MOST_CELLS // cells))
    kept = np.flatnonzero(counts)
    people = np.repeat(kept, counts[kept])
    rows = occasion_rows(dataset, people)
    draws = posterior.draws.thinned(
        int(np.clip(_WORK // (len(rows) * levels.sum()), _FEWEST_DRAWS, 400))
    )
    if posterior.lacks_evidence and posterior.codebook.is_locally_independent:
        draws = _pooled(draws)
    answers = banded.answers(rows)

    # Items that the classes rest on come first, if not all can be paired.
    order = np.lexsort([rng.random(len(items)), posterior.item_inclusion.to_numpy() < 0.5])
    checked = np.sort(order[levels[order].cumsum() <= _MOST_PAIRED_ANSWERS])
    weighting = CheckWeights.of(occasions, rows)
    joined = posterior.codebook.dependence.joined(len(items), posterior.codebook.correlated)
    pair_check = PairCheck(answers, levels, checked, joined, weighting.weights)
    predictors, names = unmodelled_predictors(dataset, people), [item.name for item in items]
    invariance = InvarianceCheck(predictors, names, answers, levels, weighting.weights)
    over_time = None
    if dataset.codebook.waves:
        over_time = WaveChecks(dataset, people, answers, levels, weighting.weights)
    total = TotalScore.of(occasions)
    coded = np.array([not item.measured for item in items])
    missing = answers < 0
    totals = []
    with serial_algebra():
        sampled = ComponentDraws.sample(rng, dataset, kept, counts[kept], draws)
        classes = sampled.mixture.component_classes
        for index, profiles in enumerate(sampled.profiles(banded)):
            components = sampled.components[index]
            replicate = sampled.replicate(rng, index, profiles, levels)
            if coded.any():
                completed = np.where(missing, replicate, answers)
                totals.append([total(completed[coded]), total(replicate[coded])])
            replicate[missing] = -1
            pair_check.add(profiles, components, replicate)
            invariance.add(profiles, components, classes[components], replicate)
            if over_time:
                over_time.add(profiles, components, classes[components], replicate)
        design_effects = _design_effects(weighting, answers, banded, sampled)
        shapes = check_shapes(rng, occasions, rows, sampled, weighting.weights, design_effects)
        waves = (
            over_time.table(sampled, design_effects) if over_time else wave_table([], np.zeros(0))
        )
    direct = invariance.table(design_effects)
    pairs = pair_check.table([items[index] for index in checked], design_effects[checked])
    table, bands, p_value = _total_score(np.array(totals), weighting) if totals else _no_total()

    flagged = bool(p_value < _TOTAL_SIGNIFICANCE and len(draws) >= _FEWEST_DRAWS)
    if is_saturated := _is_saturated(posterior):
        pairs = pairs[pairs["flagged"]]
        if len(dataset.predictors.dropna().drop_duplicates()) <= 2 or len(items) == 1:
            direct = direct[direct["flagged"]]
    lines = [
        shape_finding(shapes, posterior.provenance.reading.get("types")),
        SATURATED if is_saturated and pairs.empty else pair_finding(pairs, posterior),
        direct_finding(direct, dataset),
        *wave_findings(waves, posterior).values(),
    ]
    meaning = total.meaning if coded.any() else _NO_TOTAL
    says_total = flagged or not is_saturated
    if coded.any() and says_total:
        lines.append(total_finding(flagged, posterior))
    if says_total and not all(item.ordered and not item.measured for item in items):
        lines.append(meaning)
    if missing[coded].any():
        lines += [_IMPUTED] * says_total
        meaning += f" {_IMPUTED}"
    if len(draws) < _FEWEST_DRAWS:
        lines = [f"With only {counted(len(draws), 'draw')}, the checks can tell nothing."]
    scope = []
    if len(people) < dataset.counts.sum():
        scope.append(
            f"The checks use a random {len(people):,} of the {dataset.counts.sum():,} respondents."
        )
    if len(checked) < len(items):
        scope.append(
            f"Pairs were checked among a random {len(checked):,} of the {len(items):,} items, "
            "included items first."
        )
    verdict, conclusive = " ".join(filter(None, lines + scope)), len(draws) >= _FEWEST_DRAWS
    tables = pairs, shapes, direct, waves, form_table(posterior), table
    scope_text = " ".join(scope)
    return Checks(*tables, flagged, verdict, meaning, bands, conclusive, scope_text, is_saturated)


def _of_trajectories(posterior: Posterior) -> Checks:
    """A study of trajectories has the tests of ``trajectory_checks.py``, and no replicates."""
    nothing, (total, bands, _) = wave_table([], np.zeros(0)), _no_total()
    tables = nothing, nothing, nothing, nothing, form_table(posterior), total
    verdict = " ".join(form_findings(posterior).values())
    return Checks(*tables, False, verdict, "", bands, True, "", False)


def _is_saturated(posterior: Posterior) -> bool:
    """Whether the classes leave the items' dependence no degree of freedom.

    Two classes do so for two items with two answers, and for three unless there are predictors or
    further waves.
    """
    codebook = posterior.codebook
    if len(posterior.classes) == 1 or posterior.lacks_evidence or codebook.known:
        return False
    are_binary = all(len(item.answers) == 2 for item in codebook.items)
    return are_binary and len(codebook.items) <= 3 - bool(codebook.design.terms or codebook.waves)


def _subsample(rng: np.random.Generator, counts: Integers, most: int) -> Integers:
    """Return the (row,) counts in a simple random sample of at most ``most`` respondents."""
    if counts.sum() <= most:
        return counts
    rows = np.searchsorted(counts.cumsum(), rng.choice(counts.sum(), most, False), "right")
    return np.bincount(rows, minlength=len(counts))


def _design_effects(
    weighting: CheckWeights, answers: NDArray[np.int8], banded: Banded, sampled: ComponentDraws
) -> Floats:
    """Return the (item,) design effects of the residuals, each raised to at least their mean.

    The floor is there because the single estimates are noisy.
    """
    levels = banded.levels
    if weighting.centred_totals is None:
        return np.ones(len(levels))
    drawn = zip(sampled.components[:_DESIGN_EFFECT_DRAWS], sampled.profiles(banded), strict=False)
    probabilities = np.mean([profiles[components] for components, profiles in drawn], axis=0)
    fitted_by_item = np.split(probabilities, levels.cumsum()[:-1], axis=1)
    by_item = [
        weighting.design_effect(((y == np.arange(fitted.shape[1])) - fitted) * (y >= 0))
        for y, fitted in zip(answers[..., None], fitted_by_item, strict=True)
    ]
    return np.maximum(by_item, np.mean(by_item))


def _pooled(draws: Draws) -> Draws:
    """Pool the classes into one. Classes without evidence could hide real dependence."""
    profiles, means = (
        np.einsum("dg,dgk->dk", draws.shares, array)[:, None]
        for array in (draws.profiles, draws.means)
    )
    variances = np.einsum("dg,dgk->dk", draws.shares, draws.sds**2 + (draws.means - means) ** 2)
    return draws.with_classes(1).changed(
        profiles=profiles, means=means, sds=np.sqrt(variances)[:, None]
    )


def _total_score(
    totals: Integers, weighting: CheckWeights
) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    """Return the tables by score and by band, and a p-value, from (draw, 2, respondent) totals.

    The second axis is observed, then replicated. The statistic is the largest standardised
    difference in the share at any score or in the cumulative share. A share p enters as 2 sqrt(n)
    arcsin(sqrt(p)), whose variance is near 1 at any p.
    """
    low = totals.min()
    scores = totals.max() - low + 1
    weights = weighting.weights
    tally = partial(np.bincount, weights=weights / weights.mean(), minlength=scores)
    counts = np.apply_along_axis(tally, 2, totals - low).astype(float)
    shares = np.minimum(np.concatenate([counts, counts.cumsum(axis=2)], axis=2) / len(weights), 1)
    stabilised = 2 * np.sqrt(weights.sum()) * np.arcsin(np.sqrt(shares))
    observed, replicated = np.abs(standardised(stabilised[:, 0], stabilised[:, 1], 0.5)).max(axis=2)
    observed /= np.sqrt(weighting.design_effect(np.mean(totals[:, 0] - totals[:, 1], axis=0)))
    exceedances = np.sum(replicated >= observed[:, None], axis=1).mean()
    table = _count_table(counts, pd.RangeIndex(low, low + scores, name="score"))
    respondents = np.bincount((totals[:, 0] - low).ravel(), minlength=scores) / len(totals)
    return table, _bands(counts, respondents, int(low)), (exceedances + 1) / (len(totals) + 1)


def _no_total() -> tuple[pd.DataFrame, pd.DataFrame, float]:
    table = pd.DataFrame(index=pd.RangeIndex(0, name="score"), columns=_COUNT_COLUMNS, dtype=float)
    return table, table.assign(first=0.0, last=0.0), 1.0


def _count_table(counts: Floats, index: pd.Index) -> pd.DataFrame:
    """Summarise (draw, observed or replicated, score) counts, with the replicates' central 95%."""
    columns = [*counts.mean(axis=0), *np.quantile(counts[:, 1], [0.025, 0.975], axis=0)]
    return pd.DataFrame(np.transpose(columns), index, _COUNT_COLUMNS)


def _bands(counts: Floats, respondents: Floats, lowest: int) -> pd.DataFrame:
    """Pool scores into bands, by the unweighted (score,) numbers of observed ``respondents``."""
    starts = band_starts(respondents)
    first = lowest + starts.astype(float)
    last = lowest + np.append(starts[1:], counts.shape[2]) - 1.0
    is_pooled = last > first
    if is_pooled[0]:
        first[0] = np.nan
    if is_pooled[-1]:
        last[-1] = np.nan
    index = pd.Index(list(map(_band_name, first, last)), name="score")
    table = _count_table(np.add.reduceat(counts, starts, axis=2), index)
    return table.assign(first=first, last=last)


def _band_name(first: float, last: float) -> str:
    if np.isnan(first):
        return "any" if np.isnan(last) else f"{last:.0f} or less"
    if np.isnan(last):
        return f"{first:.0f} or more"
    return f"{first:.0f}" if first == last else f"{first:.0f} to {last:.0f}"
