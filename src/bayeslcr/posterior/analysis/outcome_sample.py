"""The respondents from whom outcomes by class are estimated, each of whom has one class.

In a panel study that is the class at one wave, and the sample is the cross-section of those who
attended it. Both corrections for misclassification need what classifies a person to be unrelated
to the outcome within a class. That wave's answers are. Other waves' answers are not, whenever the
outcome depends on an earlier or later class, or on a predictor of the moves. So only that wave's
answers classify, and someone who missed it can't be corrected.

Those who attended are weighted to stand for everyone, by the inverse probability of attending
given the predictors and their class probabilities at the earlier waves. Those probabilities use
the earlier answers alone, so the weights leave the distribution of the wave's answers within a
class as it was. Only the classes' shares change, and they are taken from the whole model.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import key, listed, quoted
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.covariates import (
    design_columns,
    predictor_columns,
    response_weights,
)
from bayeslcr.posterior.attachments import Attachments
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.draws import Draws, shares_by_wave

_DRAWS = 100  # for the class probabilities behind the weights


class OutcomeSample:
    """All the rows used, in a study of one time."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self.dataset = posterior.dataset  # This refuses a fit that was saved without its rows.
        self.attachments: Attachments = posterior.attachments

    @cached_property
    def attendance_weights(self) -> Floats:
        """The (row,) factors by which the sample stands for all the fit's respondents."""
        return np.ones(len(self.dataset.counts))

    @cached_property
    def weights(self) -> Floats:
        return self.dataset.weights * self.attendance_weights

    @cached_property
    def probabilities(self) -> Floats:
        """The (row, class) probabilities, given everything that the fit knows."""
        return self.posterior.probabilities

    @cached_property
    def predictors(self) -> Floats:
        """The (column, row) values that bear on those probabilities, besides the row's answers."""
        return predictor_columns(self.dataset)

    def shares(self, draws: Draws) -> Floats:
        """Return the (draw, class) shares of the weighted sample."""
        return draws.shares

    def by_draw(self, draws: Draws) -> Iterator[Floats]:
        """Yield each draw's (class, row) `probabilities`."""
        return by_draw(Classifier.of(self.dataset), draws)

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Say in a table which wave's classes it is about, if there are waves."""
        return table


class WaveSample(OutcomeSample):
    """The people who attended one ``wave`` of a panel study, with their answers at it."""

    def __init__(self, posterior: Posterior, wave: int) -> None:
        super().__init__(posterior)
        self.wave, self.name = wave, posterior.codebook.waves.names[wave]
        self.attended = posterior.dataset.attended[:, wave]
        self.dataset = _cross_section(posterior.dataset, wave)
        frames = {
            name: frame[self.attended].reset_index(drop=True)
            for name in ("outcomes", "survival", "covariates")
            if len(frame := getattr(posterior.attachments, name))
        }
        self.attachments = replace(posterior.attachments, **frames)

    @cached_property
    def attendance_weights(self) -> Floats:
        panel = self.posterior.dataset
        if self.attended.all():
            return np.ones(len(self.attended))
        answers, values = panel.answers.copy(), panel.values.copy()
        answers[:, self.wave :], values[:, self.wave :] = -1, np.nan
        past = replace(
            Classifier.of(replace(panel, answers=answers, values=values)), every_wave=True
        )
        columns = self._history(past.mean(self.posterior.draws.thinned(_DRAWS))[:, : self.wave])
        return response_weights(self.attended, panel.weights, columns[:0], columns)[self.attended]

    @cached_property
    def probabilities(self) -> Floats:
        return self.posterior.wave_probabilities[self.attended, self.wave]

    @cached_property
    def predictors(self) -> Floats:
        others = np.delete(self.posterior.wave_probabilities, self.wave, axis=1)
        return self._history(others)[:, self.attended]

    def shares(self, draws: Draws) -> Floats:
        """Tilt each draw's shares at the wave, so that their mean is the weighted sample's."""
        shares = shares_by_wave(draws.flows)[:, self.wave]
        tilted = shares * (self.weights @ self.probabilities / shares.mean(axis=0))
        return tilted / tilted.sum(axis=1, keepdims=True)

    def by_draw(self, draws: Draws) -> Iterator[Floats]:
        classifier = replace(Classifier.of(self.posterior.dataset), every_wave=True)
        columns = self.wave * len(classifier.rows.weights) + classifier.sets[self.attended]
        for block, _ in classifier.blocks(draws):
            yield from block.take(columns, axis=2)

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(wave=self.name)

    def _history(self, probabilities: Floats) -> Floats:
        """Code both kinds of predictors and some (person, wave, class) probabilities as columns.

        A predictor of the transitions is averaged over the person's intervals and completions.
        """
        panel = self.posterior.dataset
        waves, completions = panel.codebook.waves, panel.transition_completions
        matrix = waves.design.matrix(completions.frame)
        by_completion = matrix.reshape(-1, waves.intervals, matrix.shape[1]).mean(axis=1)
        moving = completions.averaging() @ by_completion[:, 1:]
        numbers = np.hstack([moving, probabilities[..., 1:].reshape(len(moving), -1)])
        columns = design_columns(pd.DataFrame(numbers.round(9)), panel.weights)
        return np.vstack([predictor_columns(panel), columns])


def outcome_sample(posterior: Posterior) -> OutcomeSample:
    name = posterior.provenance.reading.get("outcome_wave")
    wave = outcome_position(posterior.codebook.waves, name)
    return OutcomeSample(posterior) if wave is None else WaveSample(posterior, wave)


def outcome_position(waves: Waves, name: object) -> int | None:
    """Return the position of the wave with this name, by default the last. One time has None."""
    if name is None:
        return waves.intervals if waves else None
    if not waves:
        raise InputError("outcome_wave= (--outcome-wave) needs a panel study. Leave it out.")
    if key(name) not in (keys := list(map(key, waves.names))):
        raise InputError(
            f"There is no wave {quoted(name)} for the outcomes. Choose from "
            f"{listed(waves.names, 12)}."
        )
    return keys.index(key(name))


def by_draw(classifier: Classifier, draws: Draws) -> Iterator[Floats]:
    """Yield each draw's (class, row) probabilities."""
    for block, _ in classifier.blocks(draws):
        for probabilities in block:
            yield probabilities.take(classifier.sets, axis=1)


def _cross_section(panel: Dataset, wave: int) -> Dataset:
    """Take one wave's rows of the pooled occasions. A survey's design keeps all its units."""
    pooled, rows = panel.occasions, np.nonzero(panel.attended)[1] == wave
    units = pooled.units
    return replace(
        pooled,
        answers=pooled.answers[rows],
        values=pooled.values[rows],
        predictors=pooled.predictors[rows].reset_index(drop=True),
        counts=pooled.counts[rows],
        used=pooled.used[rows],
        index=pooled.index[rows],
        units=units and replace(units, weights=units.weights[rows], of_row=units.of_row[rows]),
    )
