"""A panel study's new rows and its draws, carried on past the fit's last wave.

A later wave is one more step of the Markov chain. If nobody has answers there, its class
probabilities are a forecast, as they are at any wave that a person has yet to attend. Where the
transitions differ by wave, the last interval's are repeated.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.names import entries
from bayeslcr.data.panel.completions import TransitionCompletions
from bayeslcr.data.recoding import recode
from bayeslcr.data.text import key, listed, tidy
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError
from bayeslcr.sampling.draws import Draws


@dataclass(frozen=True, eq=False)
class Forecast(Dataset):
    """People whose codebook has later waves after the ``fitted`` ones."""

    fitted: Waves = field(default_factory=Waves)

    @cached_property
    def transition_completions(self) -> TransitionCompletions:
        """Complete the fit's intervals as it does. In a later one, a missing value is held."""
        frame, intervals = self.transition_predictors, self.codebook.waves.intervals
        is_fitted = np.arange(len(frame)) % intervals < self.fitted.intervals
        responses = (it[:, : len(self.fitted.names)] for it in (self.answers, self.values))
        earlier = frame[is_fitted].reset_index(drop=True)
        completions = TransitionCompletions.of(self.fitted, earlier, *responses)

        people = np.nonzero(completions.is_present)[0]
        rows = (people[:, None] * intervals + np.arange(intervals)).ravel()
        whole = frame.iloc[rows].reset_index(drop=True)
        completed = completions.frame.set_axis(whole.index[is_fitted[rows]])
        # Each completion starts with a complete row, so nothing is carried from one to the next.
        whole = pd.concat([completed, whole[~is_fitted[rows]]]).sort_index().ffill()
        return replace(completions, frame=whole)


def read_new_rows(codebook: Codebook, data: Any, next_wave: Any, **options: Any) -> Dataset:
    """As `recode`, with any waves that ``next_wave`` names after the fit's own."""
    if next_wave is None:
        return recode(codebook, data, **options)
    waves, later = codebook.waves, tuple(map(tidy, entries(next_wave)))
    if not waves:
        raise InputError("next_wave= (--next-wave) needs a fit of a panel study. Leave it out.")
    names = (*waves.names, *later)
    if isinstance(next_wave, bool) or not later or len({*map(key, names)} - {""}) < len(names):
        raise InputError(
            f"next_wave= (--next-wave) is the name of a new wave, to follow the fit's: "
            f"{listed(waves.names, 12)}. It is not a count, and cannot be {next_wave!r}."
        )
    dataset = recode(replace(codebook, waves=replace(waves, names=names)), data, **options)
    return Forecast(**{it.name: getattr(dataset, it.name) for it in fields(dataset)}, fitted=waves)


def carried_on(draws: Draws, fitted: Waves, waves: Waves) -> Draws:
    """Give each of the later intervals of ``waves`` the intercepts of the last ``fitted`` one."""
    if waves.matrices == fitted.matrices:
        return draws
    repeats = np.ones(len(fitted.columns), np.int64)
    repeats[fitted.matrices - 1] += waves.matrices - fitted.matrices
    return draws.changed(transition_coefficients=draws.transition_coefficients.repeat(repeats, -1))


def forecast_caveat(fitted: Waves, waves: Waves) -> str:
    if waves.matrices == fitted.matrices:
        return ""
    return (
        f"The transitions differ by wave, so the forecast repeats the last ones, from wave "
        f"{fitted.names[-2]} to wave {fitted.names[-1]}."
    )
