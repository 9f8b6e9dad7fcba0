"""The pass in single precision, against the exact one."""

from unittest import mock

import numpy as np
import pytest
from exactness import flat_prior
from hypothesis import given
from hypothesis import strategies as st

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.data.codebook import Item
from bayeslcr.kernels.evaluation import evaluate
from bayeslcr.kernels.likelihood.slab import COUNTS, ROUGH, VALUE
from bayeslcr.sampling import buffers
from bayeslcr.sampling.cells import Cells
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.problem import build_problem


def found(rows, state, work, task):
    gradient, classes = np.zeros_like(state.parameters), state.classes[0]
    value = evaluate(rows, flat_prior(rows), state, work, task, gradient, True)[0]
    sizes = [work.expected_sizes, work.posterior_sizes]
    return value, np.vstack([gradient, work.statistics, *sizes])[:, :classes]


@given(
    seed=st.integers(0, 10**6),
    count=st.sampled_from([1, 16, 37, 700]),
    items=st.sampled_from([1, 2, 7, 200]),
    classes=st.integers(1, 17),
    columns=st.integers(1, 4),
    spread=st.sampled_from([0.5, 3.0]),
    slab=st.sampled_from([32, 10**6]),
)
def test_it_finds_what_the_exact_pass_does(seed, count, items, classes, columns, spread, slab):
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, 6, items)
    cells = Cells(tuple(Item("", "", tuple("abcde"[:level])) for level in levels), ())
    answers = rng.integers(-1, levels, (count, items)).astype(np.int8)
    design = np.column_stack([np.ones(count), rng.normal(size=(count, columns - 1))])
    weights = rng.gamma(2.0, size=count)
    rows = lay_out(cells, answers, np.zeros((count, 0)), design, np.ones(count), weights)
    capacity = buffers.capacity_for(classes + rng.integers(6))
    with mock.patch.object(buffers, "_ROWS_A_SLAB", slab):
        state, work = buffers.new_state(rows, classes, capacity), buffers.new_work(rows, capacity)
    state.columns[1:] = rng.random(columns - 1) < 0.7
    state.parameters[:, :classes] = rng.normal(0, spread, (len(state.parameters), classes))

    value, sums = found(rows, state, work, VALUE | COUNTS)
    rough_value, rough_sums = found(rows, state, work, VALUE | COUNTS | ROUGH)
    assert work.rough_slab_pass != work.slab_pass
    assert rough_value == pytest.approx(value, rel=1e-5, abs=1e-5 * weights.sum())
    np.testing.assert_allclose(rough_sums, sums, atol=3e-6 * (items + 10) * weights.sum())


@pytest.mark.parametrize("kind", ["measured", "linked", "incomplete"])
def test_models_that_have_none_steer_by_the_exact_pass(kind):
    data = bayeslcr.simulate(3, 50)
    options = {
        "measured": {"items": "y*", "types": data.attrs["types"]},
        "linked": {"items": "y1,y2", "outliers": True},
        "incomplete": {"items": "y1,y2", "predictors": "gaps"},
    }
    data["gaps"] = data["x1"].where(data.index > 5)
    study = Study.of(data, classes=2, **options[kind])
    work = buffers.new_work(build_problem(study.dataset, study.specification).rows, 4)
    assert (work.rough_row_pass, work.rough_slab_pass) == (work.row_pass, work.slab_pass)
