"""Marginal effects of predictors with many levels."""

import numpy as np
from scipy.special import softmax
from studies import quick_fit

import bayeslcr
from bayeslcr.data.predictors.design import Design


def with_sites(levels, rows=280):
    order = np.arange(rows)
    sites = [f"s{number:02}" for number in order % levels]
    return bayeslcr.simulate(1, rows).assign(site=sites, arm=np.array([*"abc"])[order % 3])


def test_each_level_has_the_effect_of_setting_it_for_everyone():
    fit = quick_fit(with_sites(4), "y*", "x1 + site * arm", classes=2, select="none")

    def mean_at(**values):
        matrix = fit.posterior.codebook.design.matrix(
            fit.posterior.dataset.predictors.assign(**values)
        )
        return softmax(fit.posterior.draws.coefficients @ matrix.T, axis=1).mean(axis=(0, 2))

    for name, level, reference in [("site", "s03", "s00"), ("arm", "b", "a"), ("arm", "c", "a")]:
        found = fit.marginal_effects.loc[name, f"{level} vs {reference}"]["mean"]
        wanted = mean_at(**{name: level}) - mean_at(**{name: reference})
        np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_the_work_grows_no_faster_than_the_levels(monkeypatch):
    fits = [quick_fit(with_sites(levels), "y*", "x1 + site", classes=2) for levels in (4, 24)]
    build, cells = Design.matrix, []

    def counting(design, frame):
        cells[-1] += len(frame) * len(design.columns)
        return build(design, frame)

    monkeypatch.setattr(Design, "matrix", counting)
    for fit in fits:
        cells.append(0)
        assert len(fit.marginal_effects)
    assert 0 < cells[1] <= 6 * cells[0]
