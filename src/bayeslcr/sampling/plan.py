"""Every move, in the order of a sweep, with how often it runs in each kind of model.

A move's place matters. One that sums something out must be followed by a fresh draw of that thing
before any move conditions on it. So a sweep runs from the moves that sum out the items' parameters,
through those that are given the class indicators and those that sum them out, to new indicators.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslcr.kernels.moves import (
    answer_prior,
    baseline,
    birth_death,
    coefficient_gibbs,
    concentration,
    direct,
    flows,
    hamiltonian,
    imputation,
    item_jumps,
    items,
    labels,
    mode_jumps,
    prior_scales,
    reseat,
    shares,
    split_merge,
    term_selection,
)
from bayeslcr.sampling.problem import Problem

WHEN_RECORDED = 0  # in place of a number of sweeps

Rates = dict[str, int]  # the moves that a chain runs, each in every so many sweeps


@dataclass(frozen=True)
class Move:
    """A move's compiled routine, and how the driver is to run it.

    Attributes
    ----------
    every
        For a problem, the number of sweeps from one use to the next, or None if it has no use.
    needs_indicators
        Whether it draws the class indicators or conditions on them. It is left out of a model that
        sums them out, for which ``model/combinations.py`` refuses any option that calls for it.
    moves_items
        Whether it changes the items' parameters, so that a restriction to one mode applies to it.
    imputed
        Whether it is given the missing predictors that ``draw_completions`` drew. Any other move
        sums them out.
    early
        Whether it ends the sweep before those in which moves of the same rate run.
    """

    routine: Any
    every: Callable[[Problem], int | None]
    needs_indicators: bool = False
    moves_items: bool = False
    imputed: bool = False
    early: bool = False


def _when(condition: object, every: int = 1) -> int | None:
    return every if condition else None


def _infers(problem: Problem) -> bool:
    return not problem.specification.fixed


def _selects_items(problem: Problem) -> bool:
    return problem.specification.selects_items


def _is_hamiltonian(problem: Problem) -> bool:
    return problem.specification.sampler != "polya-gamma"


def _is_process(problem: Problem) -> bool:
    return problem.specification.classes == "dp"


def _is_uneven(problem: Problem) -> bool:
    return problem.has_predictors and not problem.specification.priors.symmetric


def _moves_jointly(problem: Problem) -> bool:
    """With one class and its indicators, the Gibbs steps draw from the posterior itself."""
    several = problem.specification.most_classes > 1 or not problem.samples_indicators
    return several and _is_hamiltonian(problem) and not _infers(problem)


def _item_draw_rate(problem: Problem) -> int | None:
    """A collapsed chain draws the items' parameters only to record them or learn their prior."""
    if problem.collapsed:
        return 1 if problem.prior.learned.any() else WHEN_RECORDED
    return _when(not _selects_items(problem))


def _has_large_term(problem: Problem) -> bool:
    contrasts = np.diff(problem.prior.terms) * (problem.prior.max_classes - 1)
    return bool(np.any(problem.prior.mixed & (contrasts > prior_scales.FEW_CONTRASTS)))


def _has_waves(problem: Problem) -> bool:
    return problem.model.structure.waves > 1


def _can_renew(problem: Problem) -> bool:
    """A class can be drawn afresh only if the structure has no parameters of its own for it."""
    return not _is_uneven(problem) and len(problem.model.structure.blocks) == 1


def _imputes(problem: Problem) -> bool:
    return len(problem.rows.incomplete.base) > 0


PLAN = {
    "draw_completions": Move(
        imputation.draw_completions,
        lambda problem: _when(
            _imputes(problem) and (_infers(problem) or not _is_hamiltonian(problem))
        ),
        needs_indicators=True,
        imputed=True,
    ),
    "split_merge": Move(
        split_merge.split_merge,
        # A Dirichlet process opens small classes readily, so it has less need of splits. Otherwise
        # the number of classes mixes in proportion to how often they are proposed.
        lambda problem: _when(problem.collapsed, 10 if _is_process(problem) else 1),
        needs_indicators=True,
    ),
    "split_merge_with_predictors": Move(
        split_merge.split_merge_with_predictors,
        lambda problem: _when(_infers(problem) and problem.has_predictors, 2),
        needs_indicators=True,
        imputed=True,
    ),
    "reseat": Move(reseat.reseat, lambda problem: _when(problem.collapsed), needs_indicators=True),
    "draw_concentration": Move(
        concentration.draw_concentration,
        lambda problem: _when(
            _is_process(problem) and not problem.specification.priors.concentration
        ),
    ),
    "select_collapsed_items": Move(
        items.select_collapsed_items,
        lambda problem: _when(problem.collapsed and _selects_items(problem)),
        needs_indicators=True,
    ),
    "select_items": Move(
        items.select_items,
        lambda problem: _when(_selects_items(problem) and not problem.collapsed),
        needs_indicators=True,
        moves_items=True,
    ),
    "draw_items": Move(
        items.draw_items,
        _item_draw_rate,
        needs_indicators=True,
        moves_items=True,
    ),
    # For the sweeps that draw no indicators. With local dependence, the joint move has these items.
    "draw_excluded_items": Move(
        items.draw_excluded_items,
        lambda problem: _when(
            _selects_items(problem)
            and _moves_jointly(problem)
            and problem.model.emissions.is_locally_independent
        ),
        moves_items=True,
    ),
    "update_answer_prior": Move(
        answer_prior.update_answer_prior,
        lambda problem: _when(problem.prior.learned.any()),
    ),
    "draw_shares": Move(
        shares.draw_shares,
        lambda problem: WHEN_RECORDED if problem.collapsed else _when(not problem.has_predictors),
        needs_indicators=True,
    ),
    "polya_gamma": Move(
        coefficient_gibbs.polya_gamma_step,
        lambda problem: _when(problem.has_predictors and not _is_hamiltonian(problem)),
        needs_indicators=True,
        imputed=True,
    ),
    # These only start the coefficients that are adjusted for every predictor.
    "start_coefficients": Move(hamiltonian.start_coefficients, lambda problem: None),
    "add_absent_terms": Move(term_selection.add_absent_terms, lambda problem: None),
    "move_baseline": Move(baseline.move_baseline, lambda problem: _when(_is_uneven(problem), 6)),
    "draw_scales": Move(prior_scales.draw_scales, lambda problem: _when(problem.prior.mixed.any())),
    "birth_death": Move(
        birth_death.birth_death,
        lambda problem: _when(_infers(problem) and problem.has_predictors),
        moves_items=True,
    ),
    "select_direct": Move(
        direct.select_direct,
        lambda problem: _when(problem.model.emissions.dependence.direct),
        moves_items=True,
    ),
    "jump_items": Move(
        item_jumps.jump_items, lambda problem: _when(problem.jumps_items), moves_items=True
    ),
    "renew_class": Move(
        birth_death.renew_class,
        lambda problem: _when(_moves_jointly(problem) and _can_renew(problem)),
        moves_items=True,
    ),
    "move_imputation": Move(
        imputation.move_imputation, lambda problem: _when(_imputes(problem), 4)
    ),
    "jump_scales": Move(
        prior_scales.jump_scales, lambda problem: _when(_has_large_term(problem), 4)
    ),
    "select_terms": Move(
        term_selection.select_terms,
        lambda problem: _when(
            problem.has_predictors and problem.specification.selects_predictors,
            2 if _infers(problem) else 1,
        ),
    ),
    "move_coefficients": Move(
        hamiltonian.move_coefficients,
        lambda problem: _when(
            problem.has_predictors and _is_hamiltonian(problem), 1 if _infers(problem) else 20
        ),
    ),
    "jump_modes": Move(
        mode_jumps.jump_modes, lambda problem: _when(problem.rows.groups.classes), moves_items=True
    ),
    "move_jointly": Move(
        hamiltonian.move_jointly, lambda problem: _when(_moves_jointly(problem)), moves_items=True
    ),
    "draw_labels": Move(
        labels.draw_labels,
        lambda problem: _when(not problem.collapsed),
        needs_indicators=True,
        early=True,
    ),
    "score_rows": Move(labels.score_rows, lambda problem: _when(not problem.collapsed)),
    "compute_flows": Move(
        flows.compute_flows, lambda problem: _when(_has_waves(problem), WHEN_RECORDED)
    ),
}


def schedule(problem: Problem) -> Rates:
    """Return the moves of a warmed-up chain, with their rates."""
    rates = {
        name: move.every(problem)
        for name, move in PLAN.items()
        if problem.samples_indicators or not move.needs_indicators
    }
    return {name: every for name, every in rates.items() if every is not None}


def with_labels_every(rates: Rates, every: int) -> Rates:
    """Draw the class indicators in every so many sweeps, and use them only while they are new."""
    return rates | {name: every for name in rates if PLAN[name].needs_indicators}


def adjustment_schedule(problem: Problem, is_normal: bool = False) -> Rates:
    """Return the moves that draw every term's coefficients, given the items' parameters.

    If their posterior ``is_normal``, or very nearly, a sweep starts from that approximation.
    """
    start = "start_coefficients" if is_normal else "add_absent_terms"
    return _given_items(problem, move_imputation=8) | {start: 1}


def second_step_schedule(problem: Problem) -> Rates:
    """Return the moves that draw the coefficients and select the terms, given the items."""
    return _given_items(problem, move_imputation=24, select_terms=3, jump_scales=8)


def _given_items(problem: Problem, **further: int) -> Rates:
    rates = {"move_baseline": 1, "draw_scales": 1, "jump_scales": 2} | further
    wanted = {name: every for name, every in rates.items() if PLAN[name].every(problem)}
    return wanted | {"move_coefficients": 1}
