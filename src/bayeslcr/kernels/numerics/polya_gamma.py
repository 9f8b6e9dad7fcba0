"""Exact Polya-Gamma variates, by Devroye's method (Polson, Scott and Windle 2013, section 4).

PG(1, z) is a quarter of a Jacobi variate with tilt |z| / 2. That variate is proposed from an
inverse Gaussian below a cut and an exponential above it, and accepted by an alternating series.
"""

import math

import numpy as np

from bayeslcr.kernels.numerics.jit import kernel

_CUT = 0.64
_STEEP = 20.0  # Past this tilt the proposal has less than 1e-48 of its mass above the cut.


@kernel
def draw_polya_gamma(rng: np.random.Generator, z: float) -> float:
    """Draw from PG(1, z), whose mean is tanh(z / 2) / (2 z). NaN gives NaN."""
    if math.isnan(z):
        return math.nan
    tilt = 0.5 * abs(z)
    rate = 0.125 * math.pi * math.pi + 0.5 * tilt * tilt
    above = _mass_above_cut(tilt, rate)
    while True:
        if rng.random() < above:
            x = _CUT + rng.standard_exponential() / rate
        else:
            x = _draw_below_cut(rng, tilt)
        if _series_accepts(x, rng.random()):
            return 0.25 * x


@kernel
def _mass_above_cut(tilt: float, rate: float) -> float:
    """The probability that a proposal comes from the exponential piece."""
    if tilt > _STEEP:
        return 0.0
    scale = 1.0 / math.sqrt(2.0 * _CUT)
    growth = math.exp(tilt)
    below = math.erfc((1.0 - _CUT * tilt) * scale) / growth
    below += math.erfc((1.0 + _CUT * tilt) * scale) * growth
    above = 0.5 * math.pi / rate * math.exp(-rate * _CUT)
    return above / (above + below)


@kernel
def _draw_below_cut(rng: np.random.Generator, tilt: float) -> float:
    """Draw an inverse Gaussian with mean 1 / tilt and shape 1, given that it is below the cut."""
    while tilt * _CUT < 1.0:  # The mean is above the cut: thin the inverse square of a normal tail.
        excess = rng.standard_exponential()
        x = _CUT / ((1.0 + _CUT * excess) * (1.0 + _CUT * excess))
        if rng.standard_exponential() > 0.5 * (_CUT * excess * excess + tilt * tilt * x):
            return x
    while True:  # Michael, Schucany and Haas (1976), in a form that subtracts nothing.
        normal = rng.standard_normal()
        spread = 0.5 * normal * normal / tilt
        root = 1.0 + spread + math.sqrt(spread * (2.0 + spread))
        x = (root if rng.random() * (1.0 + root) < 1.0 else 1.0 / root) / tilt
        if x < _CUT:
            return x


@kernel
def _series_accepts(x: float, uniform: float) -> bool:
    """Whether `uniform` is below the density over its envelope.

    Terms are divided by the first, which would underflow for a steep tilt.
    """
    decay = 2.0 / x if x <= _CUT else 0.5 * math.pi * math.pi * x
    bound = 1.0
    n = 1.0
    while True:
        bound -= (2.0 * n + 1.0) * math.exp(-n * (n + 1.0) * decay)
        if uniform <= bound:
            return True
        bound += (2.0 * n + 3.0) * math.exp(-(n + 1.0) * (n + 2.0) * decay)
        if uniform > bound:
            return False
        n += 2.0
