"""One table that compares numbers of classes."""

import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.api.results import Fit
from bayeslcr.api.running import Runner, running
from bayeslcr.api.sampled_model import sample_model
from bayeslcr.api.stages import Stages
from bayeslcr.api.study import Study
from bayeslcr.class_count.bootstrap import bootstrap_p
from bayeslcr.class_count.choice import record, steps
from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.covariance_search import structures
from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.class_count.degeneracy import has_collapsed
from bayeslcr.class_count.route import by_gains, can_infer
from bayeslcr.class_count.tables import gain_table, why_chosen
from bayeslcr.data.growth import DEGREES, RANDOM_EFFECTS
from bayeslcr.errors import ConvergenceWarning, InputError
from bayeslcr.model.combinations import Feature, check_combination
from bayeslcr.posterior.analysis.classification import mean_entropy
from bayeslcr.posterior.comparison.leave_one_out import LeaveOneOut, leave_one_out
from bayeslcr.posterior.comparison.verdict import COLUMNS, panel_sentences, verdict
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.search import MOST_STEPWISE_CLASSES, Search

_REPLICATES = (19, 9999)


def compare(
    data: Any,
    items: str | Sequence[str],
    classes: Iterable[int] | int = range(1, 7),
    predictors: str | Sequence[str] | None = None,
    *,
    bootstrap: int = 0,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Fit each number of classes to the same respondents, with all items and all predictors.

    The other arguments are those of :func:`fit`, except ``select``. Where a fit would take two
    steps, the rows are of its first, which has no predictors. In a panel study every row has the
    same form of transitions, and the criteria and LOO count people. So they do with trajectories,
    where every row has the random effects that a fit would.

    Parameters
    ----------
    bootstrap
        Replicates for the bootstrap likelihood-ratio test, such as 99. With 0 there is no test.

    Returns
    -------
    DataFrame
        One row for each number of classes, and the findings in words in ``attrs["verdict"]``.
        With normal items and ``covariance="auto"``, the rows are by ``covariance`` and number, and
        ``collapsed`` marks a solution in which a class's variance lies at its floor.

        From maximum likelihood: ``log_likelihood``; ``replicated``, the number of starts that
        reached it; ``parameters``; ``aic``, ``bic`` and ``adjusted_bic``, best where lowest; and
        the ``gain`` and ``relative_gain`` of :attr:`Fit.class_choice`.

        From the posterior, if it ``converged``: ``loo``, best where highest, with ``loo_se`` and
        the respondents who have a ``bad_pareto_k``; its ``loo_difference`` from the best row, with
        ``loo_difference_se``; relative ``entropy``; and the share of the ``smallest_class``.

        From the choice that ``classes="auto"`` makes: the ``recommended`` number, and each one's
        ``probability`` if the posterior of the number is the answer. That column is otherwise
        blank. ``probability_converged`` is false if it is filled in and its run did not converge.

        Under a survey's design: the ``design_effect`` by which the three criteria divide the log
        likelihood and the sample's size.

        With ``bootstrap``: ``bootstrap_p``, of that number against one class fewer, from so many
        ``bootstrap_replicates``.

    Warns
    -----
    ConvergenceWarning
        If any of the fits did not converge.
    """
    if options.pop("select", "none") != "none":
        raise InputError("compare uses all the items and predictors. Leave out select=.")
    study = Study.of(data, items=items, predictors=predictors, **options)
    table = compare_study(study, classes, executor, progress, bootstrap)
    if not table[["converged", "probability_converged"]].all(axis=None):
        warnings.warn(table.attrs["verdict"], ConvergenceWarning, stacklevel=2)
    return table


def class_numbers(study: Study, classes: Iterable[int] | int) -> list[int]:
    """The numbers in order, without any that are fewer than the classes that the data name."""
    single = isinstance(classes, str) or not isinstance(classes, Iterable)
    given: Any = [classes] if single else classes
    numbers = {study.with_model(classes=asked).specification.classes for asked in given}
    whole = sorted(number for number in numbers if isinstance(number, int))
    if not whole or len(whole) < len(numbers):
        raise InputError("Give the numbers of classes to compare, as in classes=range(1, 7).")
    if study.dataset.codebook.tests.has_priors:
        raise InputError(
            "Numbers of classes cannot be compared under priors on sensitivity or specificity, "
            "which describe just two. Leave out those priors, or the comparison."
        )
    largest = study.with_model(classes=whole[-1]).specification
    Stages(study.dataset, largest).check()
    fewest = build_problem(study.dataset, largest).model.structure.fewest_classes
    return [number for number in whole if number >= fewest]


def check_bootstrap(study: Study, replicates: int) -> None:
    fewest, most = _REPLICATES
    if not isinstance(replicates, Integral) or not (
        replicates == 0 or fewest <= replicates <= most
    ):
        raise InputError(
            f"bootstrap= (--bootstrap) is a number of replicates from {fewest} to {most:,}, such "
            f"as 99, and not {replicates!r}. With fewer, p could never reach 0.05."
        )
    procedures = [Feature.BOOTSTRAP] if replicates else []
    check_combination(
        study.dataset.codebook, study.with_model(classes=1).specification, *procedures
    )


def compare_study(
    study: Study,
    classes: Iterable[int] | int,
    executor: Executor | None,
    progress: bool,
    bootstrap: int = 0,
) -> pd.DataFrame:
    numbers = class_numbers(study, classes)
    check_bootstrap(study, bootstrap)
    study = study.with_model(select="none", keep=())
    with running(executor, progress) as runner:
        stages = Stages(study.dataset, replace(study.specification, classes="auto"))
        search, covariances, transitions = None, None, None
        if study.specification.steps == "auto" or stages.has_choices:
            stages, search, _, covariances, transitions, *_ = stages.settled(runner, numbers[-1])
        study = replace(
            study, dataset=stages.dataset.with_covariance(study.dataset.codebook.covariance)
        )
        if stages.specification.two_steps:
            study = study.without_predictors()
        chosen = stages.dataset.codebook.covariance
        studies = {
            name: study.with_covariance(name)
            for name in structures(study.dataset, study.specification)
        }
        searches = {
            name: (name == chosen and search) or Search(each.dataset, each.specification, executor)
            for name, each in studies.items()
        }
        discount = list(searches.values())[-1].model[numbers[-1]].design_effect
        parts = {
            name: _rows(each, searches[name], numbers, bootstrap, runner, discount)
            for name, each in studies.items()
        }
        automatic = studies[chosen].with_model(classes="auto")
        recommended, inferred, why = _recommend(automatic, searches[chosen], runner, covariances)
    table = pd.concat({name: rows for name, (rows, _) in parts.items()}, names=["covariance"])
    scores = [score for _, of_structure in parts.values() for score in of_structure]
    best = max(scores, key=lambda score: np.nan_to_num(score.loo, nan=-np.inf))
    table["loo_difference"] = [score.less(best).loo for score in scores]
    table["loo_difference_se"] = [score.less(best).loo_se for score in scores]
    table["recommended"] = table.index.isin([(chosen, recommended)])
    if len(parts) > 1:
        recommendation = f"The recommended number is {recommended}, with covariance={chosen!r}."
    else:
        table = table.droplevel("covariance")
        recommendation = f"The recommended number is {recommended}."
    table["probability"] = np.nan
    table["probability_converged"] = True
    if inferred:
        table["probability"] = inferred.class_count.reindex(numbers, fill_value=0.0)
        table["probability_converged"] = inferred.diagnostics.converged
    columns = list(COLUMNS)
    if bootstrap:
        columns.insert(COLUMNS.index("gain"), "bootstrap_p")
        columns.insert(COLUMNS.index("respondents") + 1, "bootstrap_replicates")
    table = table[columns + ["collapsed"] * (len(parts) > 1)]
    table.attrs["recommendation"] = f"{recommendation} {why}"
    if stages.specification.chose_two_steps:
        table.attrs["recommendation"] += (
            " The predictors would change the classes, so every row is of the answers alone."
        )
    if waves := study.dataset.codebook.waves:
        table.attrs["recommendation"] += f" {panel_sentences(waves, transitions)}"
    if groups := study.dataset.codebook.multilevel:
        kinds = f"{groups.classes} classes" if groups.classes > 1 else "one class"
        table.attrs["recommendation"] += (
            f" Every row has {kinds} of groups, but the gains are of the answers alone."
        )
    if growth := study.dataset.codebook.growth:
        chosen_by = ", as a fit would choose" * (study.specification.random == "auto")
        table.attrs["recommendation"] += (
            f" Every row has {DEGREES[growth.degree]} curves and {RANDOM_EFFECTS[growth.random]}"
            f"{chosen_by}, and the criteria count people."
        )
    if survey := study.dataset.codebook.survey:
        table.insert(COLUMNS.index("aic"), "design_effect", discount)
        weighted = "Log likelihoods are weighted. " if survey.weights else ""
        table.attrs["recommendation"] += (
            f" {weighted}AIC and BIC are design-adjusted: the log likelihood and the sample's size "
            f"are divided by the mean design effect of the largest model, {discount:.2f}. LOO "
            "takes no account of a design, so it is left blank."
        )
    table.attrs["verdict"] = f"{verdict(table)} {study.provenance.note}".strip()
    return table


def _rows(
    study: Study,
    search: Search,
    numbers: list[int],
    replicates: int,
    runner: Runner,
    discount: float,
) -> tuple[pd.DataFrame, list[LeaveOneOut]]:
    """Return one covariance structure's rows of the table, and each one's cross-validation."""
    scored = [
        _score(study.with_model(classes=count), search, runner, discount) for count in numbers
    ]
    table = pd.DataFrame([row for row, _ in scored], pd.Index(numbers, name="classes"))
    gains = gain_table(steps(search, min(numbers[-1], MOST_STEPWISE_CLASSES)))
    table = table.join(gains[["gain", "relative_gain"]])
    if replicates:
        tests = pd.Series(_tests(study, search, numbers, replicates, runner), dtype=float)
        table = table.assign(bootstrap_p=tests, bootstrap_replicates=replicates)
    return table, [score for _, score in scored]


def _tests(
    study: Study, search: Search, numbers: list[int], replicates: int, runner: Runner
) -> dict[int, float]:
    tested = [number for number in numbers if number > 1]
    p_values = {}
    for done, number in enumerate(tested):
        runner.progress(f"Bootstrap test of {number} classes", done, len(tested))
        p_values[number] = bootstrap_p(
            study.dataset, study.specification, search, number, replicates, runner.executor
        )
    return p_values


def _score(
    study: Study, search: Search, runner: Runner, discount: float
) -> tuple[dict[str, Any], LeaveOneOut]:
    """One number's row of the table. The criteria ``discount`` the data by a design effect."""
    number = study.specification.most_classes
    size = study.provenance.respondents
    fit = study.answered(sample_model(study.dataset, study.specification, runner, search))
    runner.progress(f"Scoring the fit with {number} classes", 0, 0)
    best = search.model[number]
    score = leave_one_out(fit.posterior)
    row = {
        "log_likelihood": best.log_likelihood,
        "replicated": best.replicated,
        "parameters": best.parameters,
        **information_criteria(best.log_likelihood, best.parameters, size, discount),
        "loo": score.loo,
        "loo_se": score.loo_se,
        "bad_pareto_k": score.bad_pareto_k,
        "entropy": mean_entropy(fit.posterior),
        "smallest_class": fit.posterior.draws.shares.mean(axis=0).min(),
        "converged": fit.diagnostics.converged,
        "respondents": size,
        "collapsed": not study.dataset.codebook.growth and has_collapsed(search.answers, number),
    }
    return row, score


def _recommend(
    study: Study, search: Search, runner: Runner, covariances: CovarianceChoice | None
) -> tuple[int, Fit | None, str]:
    """The number that a default fit would have, the fit if it infers that, and the reason."""
    dataset = study.dataset
    specification = study.specification
    if specification.min_gain > 0 or not can_infer(dataset, specification):
        route = by_gains(dataset, specification, search, covariances)
        if route.kind == "chosen":
            why = why_chosen(record(search, route, None, covariances), specification.min_gain)
            return route.classes, None, why
    fit = study.answered(sample_model(dataset, specification, runner, search))
    if fit.specification.chosen:
        return len(fit.classes), None, fit.class_choice.attrs["verdict"]
    return len(fit.classes), fit, f"It is the most probable ({fit.class_count.max():.2f})."
