"""A made-up result with two class axes is added as a developer would add a real one.

That takes a field of `Draws` and a declaration in the catalogue. Here the field is given by a
subclass, which stands in for `Draws` wherever the source imports it. Nothing else is changed.
"""

import sys
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reported import quick, shared_view, without_rows

import bayeslcr
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior import catalogue
from bayeslcr.posterior.disclosure import UNLESS_SMALL_CLASS
from bayeslcr.posterior.estimates import estimates
from bayeslcr.posterior.population.design_variance import PROBABILITY
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.posterior.relabelling import relabel
from bayeslcr.sampling import draws as draws_module
from bayeslcr.sampling.draws import ClassAxis, Draws
from bayeslcr.storage import netcdf

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

FROM, TO, WAVES = ClassAxis("from"), ClassAxis("to"), ["second", "third"]
MIXING = Quantity(
    "mixing", "mixings", (Dimension.of("wave", WAVES), FROM, TO), UNLESS_SMALL_CLASS, PROBABILITY
)


def mixings_of(shares):
    """The (..., wave, from, to) values share[from] share[to]^(2 or 3), which are asymmetric."""
    powers = np.array([2, 3])[:, None, None]
    return shares[..., None, :, None] * shares[..., None, None, :] ** powers


@dataclass(frozen=True)
class DrawsWithMixings(Draws):
    mixings: Annotated[Floats, "wave", FROM, TO] = None

    def __post_init__(self):
        if self.mixings is None:  # A chain has just recorded these draws, under its own labels.
            object.__setattr__(self, "mixings", mixings_of(self.shares))


def add_the_field(patch):
    for name, module in list(sys.modules.items()):
        is_user = name.startswith("bayeslcr.") and module is not draws_module
        if is_user and vars(module).get("Draws") is Draws:
            patch.setattr(module, "Draws", DrawsWithMixings)


@pytest.fixture(scope="module")
def fit():
    """A fit under a survey design, with classes of about 80, 38 and 2 respondents."""
    rng = np.random.default_rng(0)
    usual = np.arange(120)[:, None] >= 82
    answers = np.where(rng.random((120, 30)) < 0.9, usual, rng.integers(2, size=(120, 30)))
    answers[:2] = 2
    data = pd.DataFrame(answers).add_prefix("q").assign(cluster=np.arange(120) // 6)
    assert bayeslcr.fit and bayeslcr.load  # These import the modules that are to be patched.
    with pytest.MonkeyPatch.context() as patch:
        add_the_field(patch)
        patch.setattr(catalogue, "DECLARATIONS", [*catalogue.DECLARATIONS, lambda _: [MIXING]])
        yield quick(data, "q*", classes=3, clusters="cluster", draws=200)


def relabelled_mixings(fit):
    """Shuffle each draw's classes by hand, and return the mixings after they are relabelled."""
    draws = fit.posterior.run.draws
    orders = np.random.default_rng(0).permuted(np.indices(draws.shares.shape)[-1], axis=2)
    chains, steps = np.indices(draws.total.shape)[..., None]
    arrays = {
        name: getattr(draws, name)[chains, steps, orders]
        for name in draws_module.FIELDS_BY_CLASS
        if getattr(draws, name).shape[2]
    }
    shuffled = replace(draws, **arrays, mixings=mixings_of(arrays["shares"]))
    restored = relabel(fit.posterior.dataset, shuffled, draws.total, [3])
    np.testing.assert_array_equal(restored.shares, draws.shares)
    return restored.mixings


def test_it_is_relabelled_on_both_axes(fit):
    draws = fit.posterior.run.draws
    np.testing.assert_allclose(draws.mixings, mixings_of(draws.shares))
    np.testing.assert_allclose(relabelled_mixings(fit), draws.mixings)
    reordered = fit.relabel(order=[2, 3, 1]).posterior.run.draws
    np.testing.assert_allclose(reordered.mixings, mixings_of(draws.shares[..., [1, 2, 0]]))


@pytest.mark.parametrize("only", [slice(0, 1), slice(-1, None)], ids=["from", "to"])
def test_permuting_only_one_axis_would_be_caught(fit, monkeypatch, only):
    every = draws_module.class_axes
    monkeypatch.setattr(draws_module, "class_axes", lambda axes: every(axes)[only])
    assert not np.allclose(relabelled_mixings(fit), fit.posterior.run.draws.mixings, atol=0.1)


@pytest.mark.parametrize("classes", [2, 5])
def test_it_is_cut_and_padded_on_both_axes(fit, classes):
    draws = fit.posterior.run.draws.with_classes(classes)
    np.testing.assert_allclose(draws.mixings, mixings_of(draws.shares))


def test_it_is_checked_for_convergence(fit):
    table = fit.diagnostics.table
    names = [f"mixing[{wave}, {a}, {b}]" for wave in WAVES for a in (1, 2, 3) for b in (1, 2, 3)]
    assert list(table.index[table.index.str.startswith("mixing")]) == names
    assert table.loc[names, ["rhat", "ess"]].notna().all(axis=None)
    assert shared_view(fit).diagnostics.table.index.equals(table.index)


def test_it_has_a_design_variance(fit):
    table = fit.posterior.estimates("mixing")
    plain = estimates(fit.posterior.draws.mixings, table.index)
    assert table.index.names == ["wave", "from", "to"]
    np.testing.assert_allclose(table["mean"], plain["mean"])
    # Nearly every cluster of six lies in one class, so the variance is about six times as large.
    assert table.loc[("second", 1, 1), "sd"] > 1.5 * plain.loc[("second", 1, 1), "sd"]
    assert table["lower"].min() > 0 and table["upper"].max() < 1


def test_it_is_given_to_arviz(fit):
    mixing = fit.relabel(names=["a", "b", "c"]).to_arviz().posterior["mixing"]
    assert mixing.dims == ("chain", "draw", "wave", "from", "to")
    assert list(mixing["wave"]) == WAVES and list(mixing["from"]) == list(mixing["to"]) == list(
        "abc"
    )
    assert mixing[:, :, 0, 0, 0].std() > 1.5 * fit.posterior.draws.mixings[:, 0, 0, 0].std()


def test_it_is_saved_and_its_size_is_checked(fit, tmp_path):
    fit.save(path := tmp_path / "fit.nc")
    assert (
        bayeslcr.load(path).posterior.estimates("mixing").equals(fit.posterior.estimates("mixing"))
    )
    with xr.open_dataset(path, group="draws") as saved:
        assert saved["mixings"].dims == ("chain", "draw", "wave", "from", "to")
    values, arrays = netcdf.read(path)
    netcdf.write(path, values, arrays | {"draws/mixings": arrays["draws/mixings"][..., :2]}, {})
    with pytest.raises(bayeslcr.InputError, match="damaged"):
        bayeslcr.load(path)


def test_it_is_withheld_for_a_small_class_on_either_axis(fit, tmp_path):
    whole, loaded = fit.posterior.estimates("mixing"), without_rows(fit, tmp_path)
    small = (whole.index.to_frame()[["from", "to"]] == 3).any(axis=1)
    assert whole.notna().all(axis=None)
    for view in (shared_view(fit), loaded):
        table = view.posterior.estimates("mixing")
        assert table[small].isna().all(axis=None)
        np.testing.assert_allclose(table[~small], whole[~small], rtol=1e-4)
    in_file = netcdf.read(tmp_path / "shared.nc")[1]["draws/mixings"]
    for values in (in_file, shared_view(fit).to_arviz().posterior["mixing"].values):
        assert (np.isnan(values) == small.to_numpy().reshape(2, 3, 3)).all()


def test_a_quantity_needs_a_rule_for_disclosure():
    with pytest.raises(TypeError, match="disclosure"):
        Quantity("mixing", "mixings", (FROM, TO))


@pytest.mark.parametrize(
    "declared",
    [[], [replace(MIXING, dimensions=(*MIXING.dimensions[:2], Dimension.of("to", [1, 2, 3])))]],
    ids=["not declared", "a class axis is not declared"],
)
def test_a_stored_array_must_be_declared(fit, monkeypatch, declared):
    monkeypatch.setattr(
        catalogue, "DECLARATIONS", [*catalogue.DECLARATIONS[:-1], lambda _: declared]
    )
    with pytest.raises(NotImplementedError, match="mixings"):
        catalogue.declare(catalogue.FitContext(fit.posterior.codebook, fit.specification))
