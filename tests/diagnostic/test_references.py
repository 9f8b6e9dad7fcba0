"""Published studies of tests, against the answers in ../shared/reference/studies.json."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.sampling.search.search import Search


def study(shared, name):
    """The file's table, its tests, and the reference's models."""
    data = pd.read_csv(shared / "studies" / f"tests_{name}.csv")
    files = json.loads((shared / "reference" / "studies.json").read_text())["files"]
    return data, list(data.columns[:-1]), files[f"tests_{name}.csv"]["models"]


def our_maximum(data, tests, **options):
    read = Study.of(data, tests, counts="count", positive=1, **options)
    return Search(read.dataset, read.specification, None).model[2].log_likelihood


@pytest.mark.parametrize("name", ["dentistry", "hivtests"])
def test_independent_tests_reach_the_maximum(shared, name):
    data, tests, models = study(shared, name)
    assert our_maximum(data, tests) == pytest.approx(models["independent"]["loglik"], abs=0.05)


def independent_maximum(data, estimates, link, scale):
    """Maximise the likelihood of a trait under either link, from the probit's estimates."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    results, loadings = data.to_numpy()[:, :-1], np.array(estimates["loadings"])

    def loss(x):
        p = link(x[1:11].reshape(2, 1, 5) + nodes[:, None] * x[11:]).clip(1e-15, 1 - 1e-15)
        by_class = weights @ np.exp(np.log(p) @ results.T + np.log1p(-p) @ (1 - results.T))
        return -np.log(special.softmax([0, x[0]]) @ by_class / weights.sum()) @ data["count"].values

    rates = [1 - np.array(estimates["specificity"]), estimates["sensitivity"]]
    scores = scale * special.ndtri(rates) * np.hypot(1, loadings)
    start = [special.logit(estimates["prevalence"]), *scores.ravel(), *scale * loadings]
    return -optimize.minimize(loss, start, method="BFGS").fun


@pytest.mark.parametrize(
    ("trait", "model"), [("common", "probit_one_loading"), (True, "probit_loading_by_test")]
)
def test_a_trait_reaches_the_maximum_of_the_logistic_form_of_the_reference(shared, trait, model):
    """The references are probit. Code that reproduces them is run again with our link."""
    data, tests, models = study(shared, "dentistry")
    estimates = models[model]["estimates"]
    probit = independent_maximum(data, estimates, special.ndtr, 1.0)
    assert probit == pytest.approx(models[model]["loglik"], abs=0.05)
    logistic = independent_maximum(data, estimates, special.expit, 1.7)
    assert our_maximum(data, tests, trait=trait) == pytest.approx(logistic, abs=0.05)


def test_the_dentists_have_their_published_sensitivities(shared):
    data, tests, models = study(shared, "dentistry")
    fit = bayeslcr.fit(data, tests, counts="count", positive=1, trait="common", progress=False)
    assert fit.diagnostics.converged
    found = fit.accuracy()["mean"].xs("sensitivity", level="measure")
    published = models["probit_one_loading"]["published"]["sensitivity"]
    assert list(found) == pytest.approx(published, abs=0.06)


def test_strongyloides_has_its_exact_posterior(shared):
    data, tests, models = study(shared, "strongyloides")
    priors = bayeslcr.Priors(
        sensitivity={"stool": (4.44, 13.31), "serology": (21.96, 5.49)},
        specificity={"stool": (71.25, 3.75), "serology": (4.1, 1.76)},
    )
    fit = bayeslcr.fit(data, tests, counts="count", priors=priors, progress=False)
    assert fit.diagnostics.converged
    for name, exact in models["informative_priors"]["posterior"].items():
        test, _, measure = name.rpartition("_")
        mean = fit.accuracy().loc[(test or "(all)", measure), "mean"]
        draws = fit.posterior.quantities[measure].values(fit.posterior.draws)
        quantiles = np.quantile(draws[:, int(test == "serology")], [0.025, 0.5, 0.975])
        assert [mean, *quantiles] == pytest.approx(list(exact.values()), abs=0.01)
