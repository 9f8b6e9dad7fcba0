"""Class probabilities of new rows."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.waves import Waves
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.dependence_tables import latent_scores
from bayeslcr.posterior.forecast import carried_on, forecast_caveat
from bayeslcr.posterior.groups import group_probabilities, with_fitted_members
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.view import prediction_caveats
from bayeslcr.sampling.draws import Draws

_DRAWS = 2000
_NO_DISTRIBUTION = (
    "This fit withholds the distribution of the predictors of its transitions, so a person who "
    "lacks one at any wave is left blank. Give it a value at every wave, even without answers."
)


def predict(posterior: Posterior, dataset: Dataset, scores: bool) -> pd.DataFrame:
    """Tabulate the class probabilities of new rows, and with ``scores`` their latent variables.

    In a panel study there is a row for each person's each wave, with their one trait repeated. A
    fit that was saved without its rows can use only what it did not withhold, and warns of that.
    """
    fitted, waves = posterior.codebook.waves, dataset.codebook.waves
    draws = carried_on(posterior.draws, fitted, waves)
    if caveat := forecast_caveat(fitted, waves):
        warnings.warn(caveat, stacklevel=3)
    if not fitted.distribution and (lacking := _lack_transition_predictors(dataset, fitted)).any():
        warnings.warn(_NO_DISTRIBUTION, stacklevel=3)
        dataset = _without(dataset, lacking)
    if posterior.respondents is None and (caveats := prediction_caveats(posterior)):
        warnings.warn(caveats, stacklevel=3)
        dataset, draws = _described(posterior, dataset, draws)
        with_members, probabilities = dataset, _among_described(posterior, dataset, draws)
    else:
        with_members = with_fitted_members(dataset, posterior.respondents)
        probabilities = posterior.classify(with_members, draws)[: len(dataset.counts)]
    table = posterior.by_row(dataset, probabilities)
    if scores:
        is_blank = table.isna().all(axis=1).to_numpy()
        if dataset.nesting and dataset.used.any():
            by_group = group_probabilities(with_members, draws)
            by_row = np.full((len(table), by_group.shape[1]), np.nan)
            by_row[dataset.used] = by_group.to_numpy()[dataset.nesting.of_row]
            table[[f"group_class_{h}" for h in by_group]] = by_row
        for name, column in latent_scores(dataset, draws).items():
            table[name] = np.where(is_blank, np.nan, column.repeat(waves.intervals + 1))
    return table


def _lack_transition_predictors(dataset: Dataset, fitted: Waves) -> Flags:
    """Flag the people used who lack one in any of the ``fitted`` intervals."""
    is_missing = dataset.transition_predictors.isna().any(axis=1).to_numpy()
    by_interval = is_missing.reshape(len(dataset.counts), dataset.codebook.waves.intervals)
    return np.any(by_interval[:, : fitted.intervals], axis=1)


def _without(dataset: Dataset, people: Flags) -> Dataset:
    """Leave out some of a panel's people used."""
    kept, used = ~people, dataset.used.copy()
    used[dataset.used] = kept
    moves = dataset.transition_predictors[kept.repeat(dataset.codebook.waves.intervals)]
    return replace(
        dataset,
        answers=dataset.answers[kept],
        values=dataset.values[kept],
        predictors=dataset.predictors[kept].reset_index(drop=True),
        counts=dataset.counts[kept],
        used=used,
        transition_predictors=moves.reset_index(drop=True),
    )


def _described(posterior: Posterior, dataset: Dataset, draws: Draws) -> tuple[Dataset, Draws]:
    """Return the rows and the draws without the withheld classes and moments.

    An item with any withheld mean counts as skipped, so any valid moments will do in its place.
    """
    record = posterior.attachments.withheld
    skipped = np.array([item.name in record.moments for item in posterior.codebook.measured], bool)
    draws = record.described(draws.thinned(_DRAWS))
    known = replace(dataset, values=np.where(skipped, np.nan, dataset.values))
    return known, draws.map(lambda array: np.nan_to_num(array, nan=1.0))


def _among_described(posterior: Posterior, dataset: Dataset, draws: Draws) -> Floats:
    """Classify among the described classes. Rows in a withheld group of predictors get NaN."""
    withheld = posterior.attachments.withheld
    small = withheld.small(len(posterior.classes))
    shape = len(dataset.counts), dataset.codebook.waves.intervals + 1, len(small)
    probabilities = np.full(shape, np.nan if small.all() else 0.0)
    if len(probabilities) and not small.all():
        probabilities[..., ~small] = replace(Classifier.of(dataset), every_wave=True).mean(draws)
    matrix = posterior.codebook.design.matrix(dataset.completions.likeliest)
    probabilities[withheld.reaches(matrix)] = np.nan
    if withheld.transition_directions:
        waves, completions = dataset.codebook.waves, dataset.transition_completions
        reached = withheld.reaches_transitions(waves.design.matrix(completions.frame))
        is_reached = reached.reshape(-1, waves.intervals).any(axis=1)
        probabilities[completions.averaging() @ is_reached > 0] = np.nan
    return probabilities
