"""Each item type's prior and likelihood, from docs/model.md. It shares no code with the package.

Each function in `PRIORS` takes an item's pilot values, on which its prior may depend, and gives
draws of its distribution in each class. A coded item's values are its answers, from 0.
"""

from typing import NamedTuple

import numpy as np
from prior import learned_profiles
from scipy import ndimage, special, stats


class Coded(NamedTuple):
    chances: np.ndarray  # (draw, class, answer)

    @property
    def mean(self):
        return self.chances @ np.arange(self.chances.shape[-1])

    @property
    def sd(self):
        gaps = np.arange(self.chances.shape[-1]) - self.mean[..., None]
        return np.sqrt(np.sum(self.chances * gaps**2, axis=-1))

    def log_density(self, values):
        """(draw, class, row), which is 0 where a value is missing."""
        logs = np.log(self.chances + 1e-300)[..., np.nan_to_num(values).astype(int)]
        return np.where(np.isnan(values), 0.0, logs)

    def simulate(self, rng, labels):
        """From the first draw."""
        return rng.multinomial(1, self.chances[0, labels]).argmax(axis=1).astype(float)


class Normal(NamedTuple):
    mean: np.ndarray  # (draw, class)
    sd: np.ndarray

    def log_density(self, values):
        logs = stats.norm.logpdf(np.nan_to_num(values), self.mean[..., None], self.sd[..., None])
        return np.where(np.isnan(values), 0.0, logs)

    def simulate(self, rng, labels):
        return rng.normal(self.mean[0, labels], self.sd[0, labels])


class Poisson(NamedTuple):
    mean: np.ndarray  # (draw, class)
    sd: np.ndarray

    def log_density(self, values):
        logs = stats.poisson.logpmf(np.nan_to_num(values), self.mean[..., None])
        return np.where(np.isnan(values), 0.0, logs)

    def simulate(self, rng, labels):
        return rng.poisson(self.mean[0, labels]).astype(float)


class Censored(NamedTuple):
    mean: np.ndarray  # (draw, class), before censoring
    sd: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray

    @classmethod
    def of(cls, mean, sd, pilot=None):
        """Its limits are the lowest and the highest of the pilot values."""
        pilot = PILOTS["censored"] if pilot is None else pilot
        return cls(mean, sd, *(np.full_like(mean, end(pilot)) for end in (np.nanmin, np.nanmax)))

    def log_density(self, values):
        mean, sd, floor, ceiling = (array[..., None] for array in self)
        logs = Normal(self.mean, self.sd).log_density(values)
        logs = np.where(values <= floor, special.log_ndtr((floor - mean) / sd), logs)
        return np.where(values >= ceiling, special.log_ndtr((mean - ceiling) / sd), logs)

    def simulate(self, rng, labels):
        uncensored = Normal(self.mean, self.sd).simulate(rng, labels)
        return uncensored.clip(self.floor[0, 0], self.ceiling[0, 0])


class NegativeBinomial(NamedTuple):
    mean: np.ndarray  # (draw, class)
    sd: np.ndarray

    @property
    def size_and_chance(self):
        return self.mean**2 / (self.sd**2 - self.mean), self.mean / self.sd**2

    def log_density(self, values):
        size, chance = (array[..., None] for array in self.size_and_chance)
        logs = stats.nbinom.logpmf(np.nan_to_num(values), size, chance)
        return np.where(np.isnan(values), 0.0, logs)

    def simulate(self, rng, labels):
        size, chance = (array[0, labels] for array in self.size_and_chance)
        return rng.negative_binomial(size, chance).astype(float)


def categorical(rng, pilot, draws, classes):
    return Coded(rng.dirichlet(np.ones(int(np.nanmax(pilot)) + 1), (draws, classes)))


def learned(precision, rng, pilot, draws, classes):
    """A categorical item under the learned prior, given the precision that all items share."""
    answers = int(np.nanmax(pilot)) + 1
    return Coded(
        np.array([learned_profiles(rng, precision, answers, classes) for _ in range(draws)])
    )


def ordinal(rng, pilot, draws, classes):
    baseline = categorical(rng, pilot, draws, 1).chances
    steps = np.arange(baseline.shape[-1])
    slopes = rng.normal(0, 2 / np.sqrt(steps[-1]), (draws, classes, 1))
    slopes += rng.normal(0, 6 / np.sqrt(steps[-1]), (draws, 1, 1))
    return Coded(special.softmax(np.log(baseline) + slopes * steps, axis=-1))


def prior_scale(standardised, least):
    """Four times the square of the narrowest half-width at which the values have a group."""
    distinct, ties = np.unique(standardised.round(6), return_counts=True)
    ties = np.minimum(ties, ndimage.median_filter(ties, 5, mode="mirror"))
    ranks = ties.cumsum() - ties / 2
    centres = np.interp((np.arange(200) + 0.5) / 200 * ties.sum(), ranks, distinct)
    for half in (2 ** (-step / 2) for step in range(11, 1, -1)):
        ends = np.interp(centres + half * np.array([[-3], [-1], [1], [3]]), distinct, ranks)
        inside, wider = ends[2] - ends[1], ends[3] - ends[0]
        chance = stats.beta.cdf(1 / 3, inside + 1e-9, wider - inside + 1)
        if half >= least and np.any((inside >= 2 / 3 * wider) & (chance < 1e-5)):
            return 4 * half**2
    return 1.0


def normal(rng, pilot, draws, classes):
    pilot = pilot[~np.isnan(pilot)]
    floor = max(np.unique(pilot, return_counts=True)[1].max() / len(pilot), 0.02)
    c = prior_scale(stats.zscore(pilot), floor)
    allowed = special.gammainc(1.5, 0.25 * c / floor**2)
    precision = special.gammaincinv(1.5, allowed * rng.random((draws, classes))) / (0.25 * c)
    sd = pilot.std() / np.sqrt(precision)
    return Normal(rng.normal(pilot.mean(), sd / np.sqrt(0.05 * c)), sd)


def poisson(rng, pilot, draws, classes):
    rates = rng.exponential(np.sqrt(np.nanmean(pilot**2)), (draws, classes))
    return Poisson(rates, np.sqrt(rates))


def censored(rng, pilot, draws, classes):
    pilot = pilot[~np.isnan(pilot)]
    ties = np.unique(pilot, return_counts=True)[1]
    low, high = ties[[0, -1]] / (len(pilot) + 1)
    standard = special.ndtri(((np.arange(10**5) + 0.5) / 10**5).clip(low, 1 - high))
    scale = pilot.std() / standard.std()
    least = max(ties[1:-1].max() / len(pilot), 0.02)
    c = prior_scale(pilot / scale, least)
    allowed = special.gammainc(1.5, 0.25 * c / least**2)
    precision = special.gammaincinv(1.5, allowed * rng.random((draws, classes))) / (0.25 * c)
    means = rng.normal(pilot.mean() - scale * standard.mean(), 2 * scale, (draws, classes))
    return Censored.of(means, scale / np.sqrt(precision), pilot)


def negative_binomial(rng, pilot, draws, classes):
    means = poisson(rng, pilot, draws, classes).mean
    sizes = 0.02 * (1000 / 0.02) ** special.expit(rng.normal(size=means.shape))
    return NegativeBinomial(means, np.sqrt(means + means**2 / sizes))


PRIORS = {
    "categorical": categorical,
    "ordinal": ordinal,
    "normal": normal,
    "poisson": poisson,
    "censored": censored,
    "negative_binomial": negative_binomial,
}
# The laws of the measured types, from a mean and an sd.
LAWS = {
    "normal": Normal,
    "poisson": Poisson,
    "censored": Censored.of,
    "negative_binomial": NegativeBinomial,
}

# For each type, values that a few respondents might give.
PILOTS = {
    "categorical": [0, 0, 1, 2, 2, 2, np.nan, 1],
    "ordinal": [0, 1, 0, 2, 3, 3, np.nan, 2],
    "normal": [17.5, 21.0, 21.0, 26.3, 30.2, 33.1, np.nan, 28.4],
    "poisson": [0, 1, 0, 2, 4, 3, np.nan, 6],
    "censored": [10.0, 13.5, 10.0, 13.5, 20.0, 18.1, np.nan, 20.0],
    "negative_binomial": [0, 1, 0, 2, 14, 3, np.nan, 6],
}


def excluded(draw, rng, pilot, draws, classes):
    """One distribution for everyone, from ``draw``, such as one of `PRIORS`."""
    single = draw(rng, pilot, draws, 1)
    return type(single)(*(np.repeat(array, classes, axis=1) for array in single))


def fitted(kind, draws, at):
    """The law of a fit's item at this position, where all its items are alike."""
    if kind in LAWS:
        return LAWS[kind](draws.means[..., at], draws.sds[..., at])
    return Coded(np.split(draws.profiles.astype(float), draws.items.shape[-1], axis=-1)[at])
