"""Outcomes by class, corrected for misclassification by the BCH method.

See Bolck, Croon and Hagenaars (2004) and Vermunt (2010). Each respondent is spread over the classes
by weights W. If D[g, c] is the mean weight on class c among true members of class g, then W D^-1 is
unbiased for the indicator of the true class, and weighting an outcome by it gives the class means.

That needs W to be unrelated to the outcome within a class. So W comes from the answers alone, and
never from the predictors, on which an outcome may well depend. Each draw of the parameters gives
its own D, and a Bayesian bootstrap of the respondents adds the outcome's sampling error. D too
leaves out the predictors: with them the two errors are correlated, and intervals too narrow.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import listed
from bayeslcr.kernels.state import Flags, Floats
from bayeslcr.posterior.classification import relative_entropy
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.description import MEAN
from bayeslcr.posterior.estimates import COLUMNS, estimates
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.subscales import answer_numbers
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.threads import serial_algebra

DIFFERENCES = ["difference", "difference_sd", "difference_lower", "difference_upper"]

_LEAST_RELIABILITY = 0.15  # of a class's corrected weights, in all but 5% of draws
_FEWEST_MEMBERS = 5  # expected in a class, among those who have the outcome
_LOW_ENTROPY = 0.5
_WORK = 20_000_000  # rows by draws
_BLOCK = 2**18


@dataclass(frozen=True, eq=False)
class Corrected:
    table: pd.DataFrame
    verdict: str


def correct(posterior: Posterior) -> Corrected:
    dataset, outcomes, classes = posterior.dataset, posterior.extras.outcomes, posterior.classes
    entries, blocks, lines = [], [np.zeros((0, 2 * len(COLUMNS)))], []
    if len(outcomes.columns):
        with serial_algebra():
            classifier, draws = _from_answers(posterior)
            weights = classifier.mean(draws.spread(100))
            sums, reliability = _corrected_sums(posterior, weights, classifier, draws)
        separated = np.quantile(reliability, 0.05, axis=0) >= _LEAST_RELIABILITY
        separated &= len(classes) == 1 or not posterior.lacks_evidence
        lines = _separation(classes, separated, relative_entropy(weights, dataset.counts))
    for name, column in outcomes.items():
        members = (dataset.counts * column.notna().to_numpy()) @ posterior.probabilities
        shown = separated & (members >= _FEWEST_MEMBERS)
        if _sums_items(dataset, column):
            shown[:] = False
            lines.append(
                f"{name} is computed from the items, so it cannot be corrected and is left blank."
            )
        elif (few := separated & ~shown).any():
            lines.append(
                f"Too few in {_named(classes, few)} have a value of {name} to estimate it."
            )
        for level, means in _class_means(column, sums[name]).items():
            means[:, ~shown] = np.nan
            differences = means - means[:, [posterior.reference]]
            differences[:, posterior.reference] = np.nan
            entries += [(name, level, group) for group in classes]
            blocks.append(np.hstack([estimates(means, classes), estimates(differences, classes)]))
    index = ordered_index(entries, ["outcome", "level", "class"])
    return Corrected(pd.DataFrame(np.vstack(blocks), index, COLUMNS + DIFFERENCES), " ".join(lines))


def _from_answers(posterior: Posterior) -> tuple[Classifier, Draws]:
    """A classifier and its draws for someone whose predictors are unknown."""
    dataset = posterior.dataset
    levels, rows = [len(item.answers) for item in posterior.codebook.items], len(dataset.counts)
    draws = posterior.draws.spread(int(np.clip(_WORK // rows, 200, 2000)))
    return (
        Classifier(dataset.answers, levels, np.ones((rows, 1)), dataset.counts),
        replace(draws, coefficients=np.log(draws.shares + 1e-300)[..., None]),
    )


def _corrected_sums(
    posterior: Posterior, weights: Floats, classifier: Classifier, draws: Draws
) -> tuple[dict[str, Floats], Floats]:
    """Each outcome's (draw, column, class) sums, and the (draw, class) reliability of the weights.

    The columns are the categories, or else ones and the values. Reliability is the variance of the
    true indicator over that of the corrected weight: 1 if classes are known, 0 if nothing is.
    """
    dataset, outcomes = posterior.dataset, posterior.extras.outcomes
    rng = np.random.default_rng([posterior.specification.seed, 2])
    parts = [_columns(column) for _, column in outcomes.items()]
    columns = sparse.vstack(parts, "csr")
    spread = np.atleast_2d(np.cov(weights.T, fweights=dataset.counts, ddof=0))
    sums, reliability = [], []
    for block, _ in classifier.blocks(draws):
        for part in np.array_split(block, min(len(block), 1 + len(block) * weights.size // _BLOCK)):
            resampled = (
                rng.gamma(dataset.counts, size=(len(part), len(weights)))[:, None] * weights.T
            )
            joint = part[:, :, classifier.sets] @ resampled.swapaxes(1, 2)
            sizes = joint.sum(axis=2, keepdims=True)
            inverse = np.linalg.pinv(joint / np.maximum(sizes, 1e-300))
            plain = columns @ resampled.reshape(-1, len(weights)).T
            sums.append(plain.reshape(len(plain), len(part), -1).swapaxes(0, 1) @ inverse)
            shares = sizes[:, :, 0] / sizes.sum(axis=1)
            variance = (spread @ inverse * inverse).sum(axis=1)
            reliability.append((shares * (1 - shares) + 1e-12) / (variance + 1e-12))
    by_outcome = np.split(np.concatenate(sums), np.cumsum([own.shape[0] for own in parts])[:-1], 1)
    return dict(zip(outcomes, by_outcome, strict=True)), np.concatenate(reliability)


def _columns(column: pd.Series) -> sparse.csr_array:
    present = column.notna().to_numpy()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return sparse.csr_array(np.array([present, column.fillna(0.0)], float))
    places = column.cat.codes.to_numpy()[present], np.flatnonzero(present)
    shape = len(column.cat.categories), len(column)
    return sparse.csr_array((np.ones(present.sum()), places), shape)


def _class_means(column: pd.Series, sums: Floats) -> dict[str, Floats]:
    """(draw, class) by level. The correction can overshoot, so it is held to what is possible."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return {MEAN: np.clip(sums[:, 1] / sums[:, 0], column.min(), column.max())}
        sums = np.maximum(sums, 0.0)
        proportions = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
    return dict(zip(column.cat.categories, proportions.swapaxes(0, 1), strict=True))


def _sums_items(dataset: Dataset, column: pd.Series) -> bool:
    """Whether an outcome is a weighted sum of the answers, as a total score is."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    items = dataset.codebook.items
    rows = np.flatnonzero(column.notna().to_numpy() & (dataset.answers >= 0).all(axis=1))[:5000]
    values = column.to_numpy()[rows]
    if len(rows) < 2 * len(items) + 10 or len(items) > 500 or not np.ptp(values):
        return False
    scores = np.ones((len(rows), len(items) + 1))
    for at, item in enumerate(items):
        numbers, answers = answer_numbers(item), dataset.answers[rows, at]
        scores[:, at] = answers if numbers is None else numbers[answers]
    return bool(np.var(values - scores @ np.linalg.lstsq(scores, values)[0]) < 1e-3 * values.var())


def _named(classes: pd.Index, chosen: Flags) -> str:
    names = classes[chosen]
    text = ", ".join(map(str, names)) if names.dtype.kind == "i" else listed(names, len(names))
    return f"class{'es' * (len(names) > 1)} {text}"


def _separation(classes: pd.Index, separated: Flags, entropy: float) -> list[str]:
    if not separated.any():
        return [
            "The answers separate the classes too poorly to correct for misclassification, so the "
            "outcomes are left blank. The description of assigned classes is no substitute."
        ]
    lines = ["Outcomes are corrected for misclassification by the BCH method, over the draws."]
    if not separated.all():
        lines.append(
            f"The answers separate {_named(classes, ~separated)} too poorly to correct, so those "
            "estimates are left blank."
        )
    if entropy < _LOW_ENTROPY:
        lines.append(
            f"The relative entropy from the answers alone is only {entropy:.2f}, so the correction "
            "is large and leans heavily on the model."
        )
    return lines
