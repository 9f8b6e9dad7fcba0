"""The directions in which not knowing the labels widens the posterior most."""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State, Tuning
from bayeslcr.sampling.buffers import capacity_for
from bayeslcr.sampling.search.surface import Frame, Surface

_PROBES = 48  # gradients spent on the search
_MOST_DIRECTIONS = 32
_WITH_LINKS = 4  # times as many of both, as each effect adds one, and a pass costs far more
_WORTH_KEEPING = 0.55  # curvature, as a fraction of what it would be with known labels
_FLATTEST = 1e-3
_NUDGE = 1e-4


def with_metric(rng: Generator, surface: Surface, centre: State, tuning: Tuning) -> Tuning:
    """The tuning, with the joint move's metric measured at a central state."""
    frame = Frame(surface, centre)
    effort = _WITH_LINKS if surface.cells.links else 1
    curvatures, directions = _flattest(rng, frame, effort * _PROBES)
    chosen = np.flatnonzero(curvatures < _WORTH_KEEPING)[: effort * _MOST_DIRECTIONS]
    extra = np.sqrt(np.maximum(1 / np.maximum(np.abs(curvatures), _FLATTEST) - 1, 0.0))
    slow = np.zeros((capacity_for(len(chosen)), *centre.parameters.shape))
    for place, index in enumerate(chosen):
        slow[place] = extra[index] * frame.displacement(directions[index])
    return tuning._replace(
        sizes=frame.sizes,
        spread=frame.spread.values,
        spread_places=frame.spread.places,
        spread_directions=frame.spread.directions,
        slow=slow,
        effect_spread=surface.effect_spread(centre),
    )


def _flattest(rng: Generator, frame: Frame, probes: int) -> tuple[Floats, Floats]:
    """Curvatures in rising order and their directions, by Lanczos on differences of gradients."""
    slope = frame.evaluate(np.zeros(frame.size))[1]
    basis = np.zeros((0, frame.size))
    images = []
    vector = rng.standard_normal(frame.size)
    for _ in range(min(probes, frame.size)):
        for _ in range(2):  # Once is not enough to stay orthogonal in floating point.
            vector = vector - (basis @ vector) @ basis
        vector = frame.without_shifts(vector)
        if (length := np.linalg.norm(vector)) < 1e-7:
            break
        basis = np.vstack([basis, vector / length])
        vector = (slope - frame.evaluate(_NUDGE * basis[-1])[1]) / _NUDGE
        images.append(vector)
    projected = basis @ np.transpose(images)
    curvatures, mixtures = np.linalg.eigh((projected + projected.T) / 2)
    return curvatures, mixtures.T @ basis
