"""One harness that holds any set of moves against the enumerated posterior of a tiny data set."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from oracle import default_design, exact
from scipy import special

from bayeslcr.data.dataset import prepare
from bayeslcr.data.population.design import SurveyDesign, Units
from bayeslcr.kernels.state import PriorArrays
from bayeslcr.model.priors import Priors
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.plan import PLAN, schedule, with_labels_every
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

TINY = pd.DataFrame(
    {
        "q1": [1, 1, 2, 2, 3, 3, 3],
        "q2": [1, None, 1, 2, 2, 2, 2],
        "q3": [2, 2, 2, 1, 1, None, 1],
        "q4": [1, 2, 1, 3, 4, 4, 4],
        "x": [-1.2, -0.6, -0.4, 0.3, 0.5, 1.4, 1.4],
        "near_x": [-0.9, -0.8, 0.1, 0.1, 0.9, 1.1, 1.1],
        "site": ["a", "b", "a", "c", "b", "c", "c"],
        "region": ["a", "b", "c", "d", "e", "e", "e"],
        "flag": [0, 1, 0, 0, 1, 1, 1],
    }
)
BOUND = 4.5  # standard errors: a correct sampler breaks it once in 150,000 comparisons
COARSEST = 0.012  # the largest standard error at which a comparison still says something


def flat_prior(rows):
    columns = rows.design.shape[1]
    no_terms = {"terms": np.zeros(1, np.int64), "needs": np.zeros((0, 0), bool)}
    no_terms |= dict.fromkeys(["kept", "mixed"], np.zeros(0, bool))
    return PriorArrays(
        **dict.fromkeys(
            ["hyperparameters", "excluded_hyperparameters"], np.zeros(rows.item_offsets[-1])
        ),
        learned=np.zeros(len(rows.families), bool),
        constants=np.zeros(len(rows.families)),
        positives=np.zeros(0, np.int64),
        mean=np.zeros(columns),
        max_classes=1,
        **no_terms,
        **dict.fromkeys(["precision", "baseline_precision"], np.full(columns, 1e-300)),
        **dict.fromkeys(["excluded_evidence", "scale_choices", "new_class_weights"], np.zeros(0)),
        **dict.fromkeys(["item_odds", "term_odds", "shape", "strength"], 0.0),
        **dict.fromkeys(["anchor", "share", "rate", "sparse_inclusion"], 1.0),
    )


def unfenced(problem):
    """A start for chains with a fixed number of classes, with no search and no rivals."""
    classes = problem.specification.most_classes
    mode = at_random(np.random.default_rng(0), problem.rows, classes, 1)[0]
    return Solutions(mode, None, [], True)


def weighted(dataset, powers):
    """The data with each row's likelihood raised to its power, which need not average one."""
    rows = np.arange(len(powers))
    units = Units(np.asarray(powers, float), rows, 0 * rows, dataset.counts)
    design = SurveyDesign(weights="w", degrees_of_freedom=len(rows) - 1)
    return replace(dataset, codebook=replace(dataset.codebook, survey=design), units=units)


def alone(problem, moves):
    """A schedule of these moves, and of just the Gibbs steps without which nothing would move."""
    planned = schedule(problem)
    needed = {"draw_shares", "draw_concentration", "move_baseline", "score_rows", "draw_labels"}
    needed |= {"draw_completions", "move_imputation", "update_answer_prior"}
    if "jump_scales" not in moves:
        needed.add("draw_scales")
    rates = {name: planned[name] for name in needed & planned.keys()}
    if problem.samples_indicators and "select_items" not in moves:
        rates["draw_items"] = planned.get("draw_items", 1)
    assert set(moves) <= PLAN.keys()
    return rates | dict.fromkeys(moves, 1)


class Case:
    """A model of the tiny data, with its exact posterior."""

    def __init__(
        self, classes, select, predictors=(), priors=None, sampler="auto", data=TINY, keep=()
    ):
        priors = priors or Priors()
        self.specification = Specification(
            classes=classes,
            select=select,
            keep=keep,
            priors=replace(priors, max_classes=4),
            sampler=sampler,
            warmup=100,
        )
        self.dataset = prepare(data, "q*", predictors or None)
        self.problem = build_problem(self.dataset, self.specification)
        whole = self.dataset.predictors.notna().all(axis=None)
        self.exact = (_enumerate if whole else _with_gaps)(self.dataset, data, self.specification)

    def sample(
        self,
        only=None,
        sweeps=24_000,
        thin=4,
        restriction=None,
        labels=None,
        visits=1.0,
        **wrong_prior,
    ):
        """Draws of two chains. ``only`` limits the moves; ``wrong_prior`` feeds them bad input.

        With ``labels``, those are drawn in every so many sweeps. ``visits`` are by term.
        """
        if "precision" in wrong_prior:
            wrong_prior["baseline_precision"] = wrong_prior["precision"]
        problem = replace(self.problem, prior=self.problem.prior._replace(**wrong_prior))
        stretches = []
        for seed, start in enumerate(
            [unfenced(problem)] * 2 if self.specification.fixed else (4, 1)
        ):
            chain = warm_up(problem, np.random.default_rng(seed), start, Controls()).chain
            if restriction is not None:
                chain = chain._replace(restriction=restriction)
            if only is not None:
                chain = chain._replace(schedule=alone(problem, only))
            if labels is not None:
                chain = chain._replace(schedule=with_labels_every(chain.schedule, labels))
            chain.tuning.term_proposal_rates[:] = visits
            stretches.append(run_sweeps(problem, chain, sweeps // thin, thin, Controls()))
        return stretches

    def discrepancy(self, stretches):
        """The largest error in units of its bound, and the largest standard error."""
        values = np.array([self._statistics(stretch) for stretch in stretches], np.float32)
        first, second = np.triu_indices(len(self.dataset.answers), 1)
        wanted = [
            self.exact.class_count,
            self.exact.item_inclusion,
            self.exact.predictor_inclusion,
            self.exact.coclustering[first, second],
            [self.exact.concentration or 1.0],
        ]
        errors = mean_error(np.moveaxis(values, 2, 0))
        wanted = np.concatenate(wanted)
        # An event too rare to have been drawn has no estimated error, so floor it at the iid one.
        floor = np.sqrt(np.abs(wanted * (1 - wanted)) / values[..., 0].size)
        bounds = BOUND * np.maximum(errors, floor) + self.exact.error + 1e-6
        return np.max(np.abs(values.mean(axis=(0, 1), dtype=float) - wanted) / bounds), errors.max()

    def check(self, *arguments, **options):
        worst, error = self.discrepancy(self.sample(*arguments, **options))
        assert error < COARSEST, f"the chains mix too slowly to test: standard error {error:.3f}"
        assert worst < 1, f"an estimate is off by {worst:.1f} times its bound"

    def _statistics(self, stretch):
        draws, rows = stretch.draws, len(self.dataset.answers)
        labels = stretch.labels
        if self.specification.fixed:
            rng = np.random.default_rng(0)
            labels = Classifier.of(self.dataset).labels(rng, draws, self.dataset.counts)
        first, second = np.triu_indices(rows, 1)
        return np.column_stack(
            [
                draws.occupied[:, None] == np.arange(1, rows + 1),
                draws.items,
                draws.terms,
                labels[:, first] == labels[:, second],
                draws.concentration,
            ]
        )


def _with_gaps(dataset, data, specification):
    """The mixture over every way of filling in the one predictor, which is text with two values.

    Its two intercepts are each Normal(0, 10^2), so its log odds have the variance 200.
    """
    (name,) = dataset.predictors
    second = (data[name] == data[name].dropna().max()).where(data[name].notna()).to_numpy(float)
    share, gaps = np.nanmean(second), np.isnan(second)
    parts, weights = [], []
    for values in itertools.product([0.0, 1.0], repeat=gaps.sum()):
        second[gaps] = values
        parts.append(_enumerate(dataset, data, specification, (second - share)[:, None]))
        log_odds = np.linspace(-60, 60, 2401)
        given = special.expit(np.outer(log_odds, 2 * second - 1)).prod(axis=1)
        weights.append(parts[-1].evidence * given @ np.exp(-(log_odds**2) / 400))
    mixed = {
        field: np.average([getattr(part, field) for part in parts], axis=0, weights=weights)
        for field in ("class_count", "item_inclusion", "predictor_inclusion", "coclustering")
    }
    return replace(parts[0], **mixed, error=2 * max(part.error for part in parts))


def _enumerate(dataset, data, specification, design=None):
    priors, terms = specification.priors, dataset.codebook.design.terms
    which = None
    if design is not None:
        which = [0]
    elif terms and priors.kind == "paper":
        design = dataset.codebook.design.matrix(dataset.predictors)[:, 1:]
        which = np.repeat(range(len(terms)), [len(term.columns) for term in terms])
    elif terms:
        design, which = default_design(*(data[term.name] for term in terms if not term.parents))
        if terms[-1].parents:  # The one interaction in these tests is of two single columns.
            product = design[:, 0] * design[:, 1]
            design, which = np.column_stack([design, product - product.mean()]), [0, 1, 2]
    return exact(
        dataset.answers,
        [len(item.answers) for item in dataset.codebook.items],
        classes=specification.classes,
        select=specification.select,
        design=design,
        terms=which,
        parents=[term.parents for term in terms],
        prior=priors.kind,
        kept=[at for at, term in enumerate(terms) if term.name in specification.keep],
        coefficient_sd=_by_column(priors.coefficient_sd, None, terms, which),
        coefficient_mean=_by_column(priors.coefficient_mean, 0.0, terms, which),
        item_prior=priors.answer_concentration,
        share_prior=priors.share_parameter,
        item_inclusion=priors.item_rate,
        sparse_inclusion=priors.sparse_inclusion(len(dataset.codebook.items)),
        predictor_inclusion=priors.predictor_inclusion,
        max_classes=priors.max_classes,
        concentration=priors.concentration,
    )


def _by_column(setting, default, terms, which):
    if not isinstance(setting, dict):
        return setting
    return np.array([setting.get(term.name, default) for term in terms])[which]
