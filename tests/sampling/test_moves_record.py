"""A fit records how its moves fared, and its verdict says when they fared badly."""

import pytest
from studies import quick_fit

import bayeslcr
from bayeslcr.sampling import loop

DATA = bayeslcr.simulate(1, 300)


@pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
def test_every_trajectory_is_counted_and_warm_up_aims_at_its_rate():
    fit = quick_fit(DATA, "y*", "x1,x6", classes=2, draws=400)
    moves = fit.diagnostics.moves
    assert moves.loc["move_jointly", "proposed"] == 2 * 400
    assert (
        0.65 < moves.loc["move_jointly", "lowest_chain"] <= moves.loc["move_jointly", "acceptance"]
    )
    assert 0 < moves.loc["select_terms", "acceptance"] < 1 and not moves["divergent"].any()
    assert "Hamiltonian" not in fit.diagnostics.verdict
    assert fit.extend(100).diagnostics.moves.loc["move_jointly", "proposed"] == 2 * 500


def test_divergences_are_recorded_by_draw_and_reach_the_verdict(monkeypatch):
    def with_a_wild_metric(*arguments, warm_up=loop.warm_up):
        stretch = warm_up(*arguments)
        stretch.chain.tuning.spread[:] *= 40
        return stretch

    monkeypatch.setattr(loop, "warm_up", with_a_wild_metric)
    fit = quick_fit(DATA, "y*", classes=2, select="none")
    divergent = fit.diagnostics.moves.loc["move_jointly", "divergent"]
    assert divergent == fit.posterior.run.draws.divergent.sum() > 100
    assert "of Hamiltonian steps diverged" in fit.diagnostics.verdict
