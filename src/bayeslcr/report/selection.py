"""Choosing what to show when there is too much, so that an output's time and size are bounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item
from bayeslcr.data.options.names import Names, Selection
from bayeslcr.data.predictors.design import Term
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.effects import curve_points
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.partitions import summaries
from bayeslcr.posterior.partitions.clustering import Clustering
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import column_terms
from bayeslcr.report.classes import has_contrasts, small_classes
from bayeslcr.report.distributions import distributions
from bayeslcr.report.wording import left_out
from bayeslcr.sampling.draws import evenly

MOST_ITEMS = 40
MOST_SEARCHED = 5000  # respondents among whom the report looks for the best partition

_DRAWS = 400
_CLEAR_GAIN = 0.15  # bits; several times the sampling error of a gain measured on 1,000 respondents


def separation(posterior: Posterior) -> Floats:
    """Return how far the classes differ on each item.

    This is sum_k w_k TV(p_k, p), where TV is the total variation distance, p_k is the item's
    distribution in class k, w_k is the class's share among those described, and p = sum_k w_k p_k.
    """
    shares = posterior.draws.shares.mean(axis=0)
    distances = []
    for probabilities in distributions(posterior):
        known = ~np.isnan(probabilities[0]) & ~small_classes(posterior)
        weights = shares[known] / shares[known].sum()
        gaps = probabilities[:, known] - (probabilities[:, known] @ weights)[:, None]
        distances.append(np.abs(gaps).sum(axis=0) @ weights / 2)
    return np.array(distances)


def strongest(scores: Floats, most: int) -> list[int]:
    """Return the indices of the ``most`` highest scores, in their original order."""
    if most < 1:
        raise InputError(f"most= is a whole number of at least 1, not {most!r}.")
    return sorted(np.argsort(-scores, kind="stable")[:most].tolist())


def _named(names: Sequence[str], selection: Selection) -> list[int]:
    """Return the indices of the names that match a selection of names or glob patterns."""
    return list(Names(names).select(selection).values())


def chosen_items(
    posterior: Posterior, items: Selection, most: int = MOST_ITEMS
) -> tuple[list[int], str]:
    """Return the indices of the items asked for, or else of the most distinctive, and a note."""
    if items:
        return _named([item.name for item in posterior.codebook.items], items), ""
    return most_distinctive(posterior, posterior.codebook.items, most)


def most_distinctive(
    posterior: Posterior, among: Sequence[Item], most: int
) -> tuple[list[int], str]:
    """Return the indices of the ``most`` items that best separate the classes, and a note."""
    names = {item.name for item in among}
    places = np.flatnonzero([item.name in names for item in posterior.codebook.items])
    chosen = places[strongest(separation(posterior)[places], most)].tolist()
    which = "those that differ most between classes" if has_contrasts(posterior) else "the first"
    return chosen, left_out(most, len(places), f"items ({which})")


def chosen_columns(posterior: Posterior, terms: Selection, most: int) -> tuple[list[int], str]:
    """Return the design columns asked for, or else the likeliest to matter, and a note.

    A term's name stands for all its columns.
    """
    design = posterior.codebook.design
    if terms:
        spans = {name: [at] for at, name in enumerate(design.columns)}
        for term, span in zip(design.terms, design.slices, strict=True):
            spans[term.name] = list(range(span.start, span.stop))
        by_name = list(spans.values())
        return list(dict.fromkeys(c for at in _named(list(spans), terms) for c in by_name[at])), ""
    inclusion = posterior.predictor_inclusion.to_numpy()[column_terms(design)]
    ranked = posterior.specification.selects_predictors
    what = "terms (the likeliest to matter)" if ranked else "terms"
    return [at + 1 for at in strongest(inclusion, most)], left_out(most, len(inclusion), what)


def column_priors(posterior: Posterior) -> Floats:
    """Return the prior inclusion probability of each design column's term."""
    prior = posterior.predictor_inclusion_prior.to_numpy()
    return np.append(1.0, prior[column_terms(posterior.codebook.design)])


def curve_variable(posterior: Posterior) -> str | None:
    """Return the strongest predictor on which enough respondents differ to draw a curve."""
    variables = {variable.name: variable for variable in posterior.codebook.design.variables}
    ranked = ranked_variables(posterior)
    return next((name for name in ranked if curve_points(posterior, variables[name])), None)


def ranked_variables(posterior: Posterior) -> list[str]:
    """Rank the predictors by inclusion, and then by their largest |mean| / sd of a coefficient."""
    design = posterior.codebook.design
    table = posterior.coefficients
    clarity = (table["mean"] / table["sd"]).abs().fillna(0).groupby(level="term").max()
    scores = {
        term: (round(inclusion, 1), max(clarity.get(column, 0) for column in term.columns))
        for term, inclusion in zip(design.terms, posterior.predictor_inclusion, strict=True)
    }
    terms = sorted(scores, key=scores.__getitem__, reverse=True)
    return list(dict.fromkeys(name for term in terms for name in variables_in(term)))


def variables_in(term: Term) -> list[str]:
    return [name for factor in term.factors for name in columns_in(factor.expression)]


@dataclass(frozen=True)
class RespondentSample:
    """A random sample of at most ``most`` respondents, which is the same every time."""

    posterior: Posterior
    most: int

    @cached_property
    def _respondents(self) -> NDArray[np.int64]:
        total = self.posterior.provenance.respondents
        return np.sort(np.random.default_rng(0).choice(total, min(total, self.most), replace=False))

    @cached_property
    def _classifier(self) -> Classifier:
        dataset = self.posterior.dataset
        rows = np.searchsorted(np.cumsum(dataset.counts), self._respondents, "right")
        return Classifier.of(dataset, rows, np.ones(len(rows)))

    @cached_property
    def probabilities(self) -> Floats:
        """The posterior class probabilities, with shape (respondent, class)."""
        return self._classifier.mean(self.posterior.draws.thinned(_DRAWS))

    @cached_property
    def labels(self) -> NDArray[np.int8]:
        """Draws of the class indicators, with shape (draw, respondent)."""
        posterior = self.posterior
        if posterior.specification.fixed:
            draws = posterior.draws.thinned(_DRAWS)
            once = np.ones_like(self._respondents)
            return self._classifier.labels(np.random.default_rng(0), draws, once)
        labels = Clustering(posterior).labels
        return labels[np.ix_(evenly(len(labels), _DRAWS), self._respondents)]


_IS_SINGLE = WeakKeyDictionary[Posterior, bool]()


def partition_is_single(posterior: Posterior) -> bool:
    """Return whether the partition of least variation of information is a single cluster."""
    if posterior.codebook.waves:  # People change class, so they have no one partition.
        return False
    if posterior not in _IS_SINGLE:
        _IS_SINGLE[posterior] = _is_single(posterior)
    return _IS_SINGLE[posterior]


def _is_single(posterior: Posterior) -> bool:
    """Skip the search if assignment to the most probable class clearly beats one cluster."""
    sample = RespondentSample(posterior, 1000)
    likeliest = sample.probabilities.argmax(axis=1)
    labels = sample.labels[::2]
    single = summaries.vi_lower_bound(np.zeros_like(likeliest), labels)
    if single - summaries.vi_lower_bound(likeliest, labels) > _CLEAR_GAIN:
        return False
    if posterior.provenance.respondents <= MOST_SEARCHED:
        return bool(Clustering(posterior).by_respondent().nunique() == 1)
    sample = RespondentSample(posterior, MOST_SEARCHED)
    return not summaries.minimise_vi(sample.labels, [sample.probabilities.argmax(axis=1)]).any()
