"""Outcomes by class, corrected for misclassification by the BCH method.

See Bolck, Croon and Hagenaars (2004) and Vermunt (2010). Each respondent is spread over the classes
by weights W. If D[g, c] is the mean weight on class c among true members of class g, then W D^-1 is
unbiased for the indicator of the true class, and weighting an outcome by it gives the class means.

That needs W to be unrelated to the outcome within a class. So W comes from the answers alone, and
never from the predictors, on which an outcome may well depend. Each draw of the parameters gives
its own D, and a Bayesian bootstrap of the respondents adds the outcome's sampling error.

Where some lack the outcome y, D must be that of the others. Let R_i say who has it, and p_i be the
class probabilities given the answers and predictors. The means m solve

    sum_i R_i W_i y_i = J m,   J = sum_i R_i W_i p_i'.

If R depends only on what p is given, p is still right among those who remain, so J estimates their
table of weights by true class. No model of R is needed, and some answers may rule out follow-up.

The errors of p and of y are correlated through the predictors, which makes intervals too narrow.
So with q_i the probabilities given the answers alone, and r the share who have the outcome, J has
r sum_i W_i (p_i - q_i)' taken off. That has mean zero, and leaves only q when nobody is missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.text import listed
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.analysis.classification import relative_entropy
from bayeslcr.posterior.analysis.description import MEAN
from bayeslcr.posterior.analysis.item_sums import sums_items
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.estimates import COLUMNS, estimates
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.groups import outer_bounds, tally
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.threads import serial_algebra

DIFFERENCES = ["difference", "difference_sd", "difference_lower", "difference_upper"]

_LEAST_RELIABILITY = 0.15  # of a class's corrected weights, in all but 5% of draws
_LOW_ENTROPY = 0.5
_WORK = 20_000_000  # rows by draws
_SINGULAR = 1e-10  # a singular value of D, relative to the largest, that is only rounding error


@dataclass(frozen=True, eq=False)
class Corrected:
    table: pd.DataFrame
    verdict: str


def correct(posterior: Posterior) -> Corrected:
    dataset = posterior.dataset
    outcomes = posterior.attachments.outcomes
    classes = posterior.classes
    entries = []
    blocks = [np.zeros((0, 2 * len(COLUMNS)))]
    lines = []
    if len(outcomes.columns):
        with serial_algebra():
            correction = _Correction(posterior)
            everyone = np.ones(len(outcomes), bool)
            separated = correction.reliable(everyone)
        separated &= len(classes) == 1 or not posterior.lacks_evidence
        tiny = dataset.counts @ posterior.probabilities < SMALLEST_GROUP
        lines = _separation(classes, separated, tiny, correction.entropy)
    for name, column in outcomes.items():
        present = column.notna().to_numpy()
        enough = (dataset.counts * present) @ posterior.probabilities >= SMALLEST_GROUP
        with serial_algebra():
            sums = correction.sums(column)
            reliable = separated if present.all() else correction.reliable(present)
        shown = separated & enough & reliable
        if sums_items(dataset, column):
            shown[:] = False
            lines.append(
                f"{name} is computed from the items, so it cannot be corrected and is left blank."
            )
        elif (few := (separated | tiny) & ~shown).any():
            lines.append(
                f"Too few who are clearly in {_named(classes, few)} have a value of {name} to "
                "estimate it."
            )
        for level, means in _class_means(column, dataset.counts, sums).items():
            means[:, ~shown] = np.nan
            differences = means - means[:, [posterior.reference]]
            differences[:, posterior.reference] = np.nan
            entries += [(name, level, group) for group in classes]
            blocks.append(np.hstack([estimates(means, classes), estimates(differences, classes)]))
    if len(outcomes.columns) and separated.any():
        lines += _dropout(outcomes, dataset.counts)
    index = ordered_index(entries, ["outcome", "level", "class"])
    return Corrected(pd.DataFrame(np.vstack(blocks), index, COLUMNS + DIFFERENCES), " ".join(lines))


class _Correction:
    """The weights W of one fit, and what each draw makes of them."""

    def __init__(self, posterior: Posterior) -> None:
        dataset = posterior.dataset
        rows = len(dataset.counts)
        self._posterior = posterior
        self._counts = dataset.counts
        self._draws = posterior.draws.spread(int(np.clip(_WORK // rows, 200, 2000)))
        # For someone whose predictors are unknown, the shares are the only prior.
        self._classifier = Classifier.of(dataset, predictors=False)
        intercepts = np.log(self._draws.shares + 1e-300)[..., None]
        self._plain_draws = replace(self._draws, coefficients=intercepts)
        self._weights = self._classifier.mean(self._plain_draws.spread(100))
        self.entropy = relative_entropy(self._weights, dataset.counts)

    def _resampled(self, draws: Draws) -> Iterator[tuple[Floats, Floats]]:
        """For each draw, q (class, row) and a Bayesian bootstrap's weights (row,)."""
        rng = np.random.default_rng([self._posterior.specification.seed, 2])
        for probabilities in _by_draw(self._classifier, draws):
            yield probabilities, rng.gamma(self._counts)

    def reliable(self, present: Flags) -> Flags:
        """Whether the answers of these rows tell each class from the others well enough.

        Reliability is the variance of the true indicator over that of the corrected weight: 1 if
        classes are known, 0 if nothing is.
        """
        counts = self._counts * present
        spread = np.atleast_2d(np.cov(self._weights.T, aweights=counts, ddof=0))
        resampled = self._resampled(self._plain_draws.spread(400))
        joints = np.array(
            [(q * (bootstrap * present)) @ self._weights for q, bootstrap in resampled]
        )
        sizes = joints.sum(axis=2)
        mixing, inverse = _mixing(joints)
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        variance = (spread @ inverse * inverse).sum(axis=1)
        reliability = (shares * (1 - shares) + 1e-12) / (variance + 1e-12)
        # A singular D has a tame pseudo-inverse, which does not undo it.
        reliability[np.abs(np.einsum("dgc,dcg->dg", mixing, inverse) - 1) > 1e-3] = 0.0
        return np.quantile(reliability, 0.05, axis=0) >= _LEAST_RELIABILITY

    def sums(self, column: pd.Series) -> Floats:
        """(draw, column, class) corrected sums of the categories, or of ones and the values."""
        present = column.notna().to_numpy()
        columns = _columns(column)
        share = np.average(present, weights=self._counts)
        with_predictors = None
        if self._posterior.codebook.design.terms and not present.all():
            with_predictors = _by_draw(Classifier.of(self._posterior.dataset), self._draws)
        joints = []
        plain = []
        for q, resampled in self._resampled(self._plain_draws):
            weights = self._weights * resampled[:, None]
            joint = (q * present) @ weights
            if with_predictors is not None:
                joint += ((next(with_predictors) - q) * (present - share)) @ weights
            joints.append(joint)
            plain.append(columns @ weights)
        return np.array(plain) @ _mixing(np.array(joints))[1]


def _by_draw(classifier: Classifier, draws: Draws) -> Iterator[Floats]:
    """Each draw's (class, row) probabilities."""
    for block, _ in classifier.blocks(draws):
        for probabilities in block:
            yield probabilities.take(classifier.sets, axis=1)


def _mixing(joints: Floats) -> tuple[Floats, Floats]:
    """D and its inverse in each draw, from the sums of the weights (draw, true class, weight)."""
    sizes = joints.sum(axis=2, keepdims=True)
    mixing = np.divide(joints, sizes, out=np.zeros_like(joints), where=sizes != 0)
    return mixing, np.linalg.pinv(mixing, _SINGULAR)


def _columns(column: pd.Series) -> sparse.csr_array:
    present = column.notna().to_numpy()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return sparse.csr_array(np.array([present, column.fillna(0.0)], float))
    places = column.cat.codes.to_numpy()[present], np.flatnonzero(present)
    shape = len(column.cat.categories), len(column)
    return sparse.csr_array((np.ones(present.sum()), places), shape)


def _class_means(column: pd.Series, counts: Integers, sums: Floats) -> dict[str, Floats]:
    """(draw, class) by level. The correction can overshoot, so it is held to what is possible."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return {MEAN: np.clip(sums[:, 1] / sums[:, 0], *outer_bounds(tally(column, counts)))}
        sums = np.maximum(sums, 0.0)
        proportions = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
    return dict(zip(column.cat.categories, proportions.swapaxes(0, 1), strict=True))


def _dropout(outcomes: pd.DataFrame, counts: Integers) -> list[str]:
    lacking = counts @ outcomes.isna().to_numpy()
    named = [
        f"{size:,} {'lacks' if size == 1 else 'lack'} {name}"
        for name, size in zip(outcomes, lacking, strict=True)
        if size
    ]
    if not named:
        return []
    return [
        f"Of the {counts.sum():,} respondents, {'; '.join(named)}. The estimates allow for who is "
        "missing to depend on the answers, but not further on the class or on the outcome."
    ]


def _named(classes: pd.Index, chosen: Flags) -> str:
    names = classes[chosen]
    text = ", ".join(map(str, names)) if names.dtype.kind == "i" else listed(names, len(names))
    return f"classes {text}" if len(names) > 1 else f"class {text}"


def _separation(classes: pd.Index, separated: Flags, tiny: Flags, entropy: float) -> list[str]:
    """A ``tiny`` class is blank for its size, however distinct its answers are."""
    if not separated.any():
        return [
            "The answers separate the classes too poorly to correct for misclassification, so the "
            "outcomes are left blank. The description of assigned classes is no substitute."
        ]
    lines = ["Outcomes are corrected for misclassification by the BCH method, over the draws."]
    if (blurred := ~separated & ~tiny).any():
        lines.append(
            f"The answers separate {_named(classes, blurred)} too poorly to correct, so those "
            "estimates are left blank."
        )
    if entropy < _LOW_ENTROPY:
        lines.append(
            f"The relative entropy from the answers alone is only {entropy:.2f}, so the correction "
            "is large and leans heavily on the model."
        )
    return lines
