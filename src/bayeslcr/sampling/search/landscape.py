"""The rows and the prior that a search climbs on, and the modes that it finds there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.kernels.state import CLASSES, Flags, Floats, Prior, Rows, State
from bayeslcr.sampling.draws import evenly
from bayeslcr.sampling.layout import capacity_for, lay_out, new_state
from bayeslcr.sampling.search.surface import Surface
from bayeslcr.sampling.threads import Controls, serial_algebra

_SAMPLE = 10_000  # respondents among whom data with over twice as many distinct rows is searched


@dataclass(frozen=True, eq=False)
class Mode:
    """A peak of the likelihood or of the posterior, or a place to start climbing from."""

    parameters: Floats  # (C + P, class), as in ``State.parameters``
    items: Flags  # included
    score: float = -np.inf  # the log likelihood at a maximum; roughly the log mass of a mode
    hits: int = 1  # the starts that reached it

    @property
    def classes(self) -> int:
        return self.parameters.shape[1]

    @classmethod
    def at(cls, state: State, score: float) -> "Mode":
        return cls(state.parameters[:, : state.counters[CLASSES]].copy(), state.items.copy(), score)

    def state(self, rows: Rows) -> State:
        state = new_state(rows, self.classes, capacity_for(self.classes))
        state.parameters[:, : self.classes] = self.parameters
        state.items[:] = self.items
        return state


@dataclass(frozen=True, eq=False)
class Landscape:
    """A model of some rows, for any fixed number of classes."""

    rows: Rows
    prior: Prior
    selects_items: bool
    flat: bool = False  # whether the prior has been taken away, leaving the likelihood

    def likelihood(self) -> "Landscape":
        """The same rows with every item included, under a prior too weak to move a maximum."""
        precision = np.full_like(self.prior.precision, 1e-7)
        prior = self.prior._replace(
            answers=self.prior.answers * 1e-8,
            mean=np.zeros_like(self.prior.mean),
            precision=precision,
            pinning=precision,
            mixed=np.zeros_like(self.prior.mixed),
            anchor=1.0,
        )
        return Landscape(self.rows, prior, selects_items=False, flat=True)

    def sample(self) -> "Landscape":
        """A smaller landscape of the same shape, or this one if it is small already."""
        rows = self.rows
        if len(rows.weights) <= 2 * _SAMPLE:
            return self
        order = np.random.default_rng(0).permutation(len(rows.weights))
        bounds = np.cumsum(rows.weights[order])
        chosen = order[np.searchsorted(bounds, evenly(int(bounds[-1]), _SAMPLE), "right")]
        levels = (np.diff(rows.heads) - 1).tolist()
        fewer = lay_out(rows.answers[chosen], levels, rows.design[chosen], np.ones(len(chosen)))
        return replace(self, rows=fewer)

    @contextmanager
    def surface(self, classes: int, controls: Controls) -> Iterator[Surface]:
        with serial_algebra(), controls.work(self.rows, capacity_for(classes)) as work:
            yield Surface(self.rows, self.prior, work)
