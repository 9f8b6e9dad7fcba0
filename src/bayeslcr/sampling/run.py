"""A run: its chains, what they have recorded, and how far they have come."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.state import Integers, State, Tuning
from bayeslcr.sampling.chain import Chain, Stretch
from bayeslcr.sampling.draws import Adjusted, Draws, combine

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Run:
    """Sweeps are counted for each chain, from the end of warm-up."""

    chains: tuple[Chain, ...]  # empty in a fit that was saved without its rows
    draws: Draws  # (chain, draw): every ``thin``-th sweep, up to the latest
    labels: NDArray[np.int8]  # (chain, draw, respondent), for an unknown number of classes
    label_sweeps: Integers
    label_gap: int  # one draw of the labels is kept in every so many sweeps
    warmup: int
    sweeps: int
    thin: int
    goal: int  # draws to hold at the next look at convergence
    cap: int  # sweeps after which to give up; 0 to stop at the goal whatever the verdict
    restarts: int  # times that a chain was restarted from a far worse mode
    repeats: int  # times that sampling began anew, because such a chain showed up late
    replicated: bool  # whether at least two of the search's starts came near the best mode
    evidence: float = 0.0  # that there are classes at all, once the run has been judged
    adjusted: Adjusted | None = None  # likewise, if there are predictors

    @property
    def kept(self) -> int:
        """Draws held for each chain."""
        return self.draws.occupied.shape[1]

    def plus(self, stretches: list[Stretch], most_labels: int) -> "Run":
        """The run with one more stretch of each chain, holding a bounded number of labels."""
        new = combine([stretch.draws for stretch in stretches], np.stack)
        when = self.sweeps + self.thin * np.arange(1, new.occupied.shape[1] + 1)
        sweeps, gap = np.concatenate([self.label_sweeps, when]), self.label_gap
        while len(kept := np.unique((sweeps - 1) // gap, return_index=True)[1]) > most_labels:
            gap *= 2
        old = len(self.label_sweeps)
        fresh = np.stack([stretch.labels[kept[kept >= old] - old] for stretch in stretches])
        return replace(
            self,
            chains=tuple(stretch.chain for stretch in stretches),
            draws=combine([self.draws, new], lambda arrays: np.concatenate(arrays, axis=1)),
            labels=np.concatenate([self.labels[:, kept[kept < old]], fresh], axis=1),
            label_sweeps=sweeps[kept],
            label_gap=gap,
            adjusted=None,
            sweeps=int(when[-1]),
        )

    def latest(self, draws: int, every: int = 1) -> "Run":
        """The run with only its last draws, and of those one in ``every``."""
        positions = np.arange(self.kept - 1, self.kept - 1 - draws, -every)[::-1]
        recent = self.label_sweeps > self.sweeps - draws * self.thin
        return replace(
            self,
            draws=self.draws[:, positions],
            labels=self.labels[:, recent],
            label_sweeps=self.label_sweeps[recent],
            thin=self.thin * every,
            adjusted=None,
        )

    def flatten(self) -> tuple[dict[str, Any], Arrays]:
        """Plain JSON values, and arrays by path."""
        values = {
            own.name: getattr(self, own.name)
            for own in fields(self)
            if own.type in (int, bool, float)
        }
        values["generators"] = [chain.rng.bit_generator.state for chain in self.chains]
        arrays = {f"draws/{name}": array for name, array in self.draws.arrays().items()}
        arrays |= {"labels/classes": self.labels, "labels/sweeps": self.label_sweeps}
        if self.adjusted:
            arrays |= {f"adjusted/{name}": array for name, array in vars(self.adjusted).items()}
        for number, chain in enumerate(self.chains):
            own = chain.state._asdict() | chain.tuning._asdict()
            arrays |= {f"chain_{number}/{name}": array for name, array in own.items()}
        return values, arrays

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: Arrays) -> "Run":
        """The inverse of :meth:`flatten`."""
        values, chains = dict(values), []
        for number, saved in enumerate(values.pop("generators")):
            rng = np.random.Generator(np.random.PCG64())
            rng.bit_generator.state = saved
            state = State(*(arrays[f"chain_{number}/{name}"] for name in State._fields))
            tuning = Tuning(*(arrays[f"chain_{number}/{name}"] for name in Tuning._fields))
            chains.append(Chain(rng, state, tuning))
        draws = Draws(*(arrays[f"draws/{own.name}"] for own in fields(Draws)))
        if "adjusted/positions" in arrays:
            parts = (arrays[f"adjusted/{own.name}"] for own in fields(Adjusted))
            values["adjusted"] = Adjusted(*parts)
        return cls(
            tuple(chains), draws, arrays["labels/classes"], arrays["labels/sweeps"], **values
        )
