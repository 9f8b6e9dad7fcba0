"""The view of a fit from which everything shareable is made, and its draws as they are saved."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from bayeslcr.class_count.choice import signature
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.options.declaring import LABELS
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.data.text import listed, quoted
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.catalogue import stored
from bayeslcr.posterior.convergence.names import renamed
from bayeslcr.posterior.disclosure import principal_axes
from bayeslcr.posterior.display import matched_labels
from bayeslcr.posterior.floors import at_floor
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy import labels, moments, rare_predictors, waves
from bayeslcr.posterior.privacy.options import (
    WITHHELD,
    without_private_values,
    without_unverified_answers,
)
from bayeslcr.posterior.privacy.rare_predictors import PredictorGroups, Predictors
from bayeslcr.posterior.privacy.small_classes import small_classes, without_mode
from bayeslcr.posterior.small_groups import FEW, pooled_outcome, pooled_reasons, rare, tally
from bayeslcr.posterior.withheld import Withheld

P = TypeVar("P", bound=Posterior)

_UNSCREENED = (
    "An earlier version saved this fit without its rows, so rare answers and categories could not "
    "be looked for. Check its labels before you share it."
)


def screened(posterior: P) -> P:
    """Make a fit's wordings safe to share, and record which estimates its tables must blank.

    It keeps the rows and the whole draws, from which aggregates are still to be computed.
    """
    if posterior.attachments.withheld.screened:  # A file of format 2 was screened for less.
        view = _without_covariate_labels(without_unverified_answers(posterior))
        return _with_described_reference(_with_safe_diagnostics(view, posterior.codebook))
    small = small_classes(posterior)
    count = len(posterior.classes)
    described = count - sum(classes == count for classes, _ in small)
    record = Withheld(screened=True, classes=small, inclusion=described < min(2, count))
    run = replace(posterior.run, adjusted=posterior.adjustment)
    view = replace(posterior, run=run).with_attached(withheld=record)
    rare_labels: list[str] = []
    if view.respondents is None:
        view = _noting(view, _UNSCREENED)
    else:
        view = _with_safe_moments(view, posterior)
        view, rare_labels = _with_safe_labels(_with_common_references(view))
        view = _with_safe_outcomes(_with_safe_predictors(view))
        if view.codebook.waves:
            view = _with_safe_transition_predictors(_with_safe_waves(view))
        if view.codebook.multilevel.classes > 1:
            view = _with_safe_group_classes(view, posterior)
    view = _with_safe_accounts(_without_covariate_labels(_with_safe_options(view, rare_labels)))
    return _with_described_reference(_with_safe_diagnostics(view, posterior.codebook))


def notes(posterior: Posterior) -> list[str]:
    """Say what a view withholds and why, in sentences. The owner's fit has no such notes."""
    record = posterior.attachments.withheld
    small = posterior.classes[record.small(len(posterior.classes))]
    if not len(small):
        return list(record.notes)
    names = [quoted(label) if posterior.names else str(label) for label in small]
    which = f"class {names[0]}, so all but its size"
    if len(names) > 1:
        which = f"each of classes {', '.join(names[:-1])} and {names[-1]}, so all but their size"
    text = f"{FEW.capitalize()} are clearly in {which} is withheld."
    if record.inclusion:
        text += " That leaves no two classes to compare, so inclusion is withheld too."
        return [text, *record.notes]
    if posterior.codebook.design.terms:
        text += " Effects on class probabilities are among the other classes."
    if posterior.codebook.waves:
        text += " The transitions and the shares at each wave are among the other classes."
    return [text, *record.notes]


def prediction_caveats(posterior: Posterior) -> str:
    """Say how the predictions of a fit without its rows can differ from those of the whole fit."""
    record = posterior.attachments.withheld
    effects = []
    if record.small(len(posterior.classes)).any():
        effects.append("A withheld class gets probability 0, and the others add up to 1.")
    if record.moments:
        effects.append("An item with a withheld mean counts as skipped.")
    if record.columns:
        effects.append(
            "A row in a group whose coefficients are withheld is left blank, and so is one that "
            "lacks a predictor."
        )
    if record.transition_columns:
        effects.append("A person whose moves rest on withheld coefficients is left blank.")
    if record.intervals:
        effects.append("A withheld transition is replaced by the average of any others.")
    if posterior.codebook.multilevel.classes > 1:
        effects.append(
            "Without the rows, every group counts as new, and is judged by its new members alone."
        )
    if record.group_classes:
        effects.append("A withheld class of groups is replaced by the average of the others.")
    if record.options:
        effects.append("Give a withheld value again, if the new rows need it.")
    return " ".join([*notes(posterior), *effects]) if effects else ""


def _noting(view: P, note: str, **found: object) -> P:
    """Add a sentence, unless it is blank, and set further fields of the view's record."""
    record = view.attachments.withheld
    record = replace(record, notes=list(filter(None, [*record.notes, note])), **found)  # type: ignore[arg-type]
    return view.with_attached(withheld=record)


def _with_described_reference(view: P) -> P:
    """Make the first described class the reference, if the reference is a small class."""
    small = view.attachments.withheld.small(len(view.classes))
    return replace(view, reference=int(small.argmin())) if small[view.reference] else view


def _with_safe_diagnostics(view: P, original: Codebook) -> P:
    """Name the quantities by the view's codebook, in place of the ``original`` one."""
    most = view.run.draws.shares.shape[-1]
    table = renamed(view.convergence, original, view.codebook, view.specification, most)
    return view if table is view.convergence else replace(view, convergence=table)


def _with_safe_moments(view: P, whole: Posterior) -> P:
    """Record the measured items' moments that must be withheld, and the sds at their floor.

    ``whole`` is the fit behind the view, which may have computed its class probabilities already.
    """
    if not view.codebook.measured:
        return view
    dominated = moments.dominated_items(whole)
    small = view.attachments.withheld.small(len(view.classes))
    seldom = moments.seldom_answered(whole, ~small)
    seldom = {name: classes for name, classes in seldom.items() if name not in dominated}
    if dominated:
        note = (
            f"The means and standard deviations of {listed(dominated)} are withheld, as nearly "
            f"all of the spread is due to {FEW}."
        )
        view = _noting(moments.without_ranges(view, dominated), note)
    if seldom:
        note = (
            f"Where {FEW} in a class have a value of {listed(seldom)}, its mean and standard "
            "deviation there are withheld."
        )
        view = _noting(view, note)
    everywhere = list(range(len(small)))
    view = _noting(view, "", moments=seldom | dict.fromkeys(dominated, everywhere))
    return _noting(view, "", at_floor=at_floor(view))


def _with_common_references(view: P) -> P:
    changed = rare_predictors.with_common_references(view)
    terms = zip(view.codebook.terms, changed.codebook.terms, strict=True)
    if names := dict.fromkeys(old.name for old, new in terms if old != new and not old.parents):
        note = f"The reference category of {listed(names)} had {FEW}, so the largest is used."
        return _noting(changed, note)
    return view


def _with_safe_labels(view: P) -> tuple[P, list[str]]:
    """Replace the rare wordings. Also return all the labels that are known to be rare."""
    wordings, options = labels.rare_wordings(view.dataset, view.attachments.outcomes)
    changes = wordings | options
    found = [text for renaming in changes.values() for text in renaming]
    for frame in (view.attachments.outcomes, view.attachments.covariates):
        for _, column in frame.select_dtypes("category").items():
            found += rare(tally(column, view.dataset.counts))
    if changes:
        view = labels.reworded(view, wordings, options)
    covariates = view.attachments.covariates
    if stand_ins := labels.rare_categories(covariates, view.dataset.counts):
        view = view.with_attached(covariates=labels.with_stand_ins(covariates, stand_ins))
    if names := changes | stand_ins:
        note = (
            f"In {listed(names)}, wordings that {FEW} are known to have given are shown as "
            "(rare 1) and so on, as they could identify someone."
        )
        view = _noting(view, note)
    return view, found


def _with_safe_predictors(view: P) -> P:
    predictors = Predictors.of_classes(view.dataset)
    groups = PredictorGroups.of(predictors)
    view = view.with_attached(two_valued=groups.two_valued)
    if not groups.small.any():
        return view
    directions = predictors.unsupported_directions(groups.small)
    columns = np.array(predictors.design.columns)[directions.any(axis=0)].tolist()
    return _noting(
        rare_predictors.without_ranges(view, groups.variables),
        f"The coefficients of {listed(columns)} are withheld, as they rest on a group of {FEW}.",
        columns=columns,
        directions=directions.tolist(),
        levels=predictors.rare_levels,
        variables=groups.variables,
    )


def _with_safe_waves(view: P) -> P:
    """Withhold the waves that too few attended, and the transitions that rest on too few."""
    sparse, intervals = waves.sparse_waves(view.dataset), waves.sparse_intervals(view.dataset)
    names = view.codebook.waves.names
    if sparse:
        which = "each of the waves" if sparse[1:] else "the wave"
        note = f"{FEW.capitalize()} attended {which} {listed(names[at] for at in sparse)}"
        view = _noting(view, f"{note}, so no share takes it in.", waves=sparse)
    if intervals:
        note = f"The transitions into {listed(names[at + 1] for at in intervals)}, and all paths,"
        view = _noting(view, f"{note} are withheld, as they rest on {FEW}.", intervals=intervals)
    run = waves.with_safe_flows(view.run, view.attachments.withheld)
    source = waves.without_sparse_attendance(view.provenance, sparse)
    return replace(view, run=run, provenance=source)


def _with_safe_transition_predictors(view: P) -> P:
    predictors = Predictors.of_transitions(view.dataset)
    if not predictors.design.terms:
        return view
    groups = PredictorGroups.of(predictors)
    view = view.with_attached(two_valued=groups.two_valued | dict(view.attachments.two_valued))
    if len(view.attachments.withheld.intervals) == view.codebook.waves.intervals:
        groups = replace(groups, small=np.ones_like(groups.small))
    if not groups.small.any():
        return view
    directions = predictors.unsupported_directions(groups.small)
    columns = np.array(predictors.design.columns)[directions.any(axis=0)].tolist()
    slopes = [column for column in columns if column != predictors.design.columns[0]]
    note = f"The effects of {listed(slopes)} on the moves are withheld, as they rest on {FEW}."
    return _noting(
        rare_predictors.without_ranges(view, groups.variables),
        note * bool(slopes),
        transition_columns=columns,
        transition_directions=directions.tolist(),
    )


def _with_safe_group_classes(view: P, whole: Posterior) -> P:
    """Withhold the classes in which few groups are likeliest, since one of those might be known.

    The intercepts are a mean over the classes of groups, so they become the mean over the others.
    """
    membership = whole.group_membership.to_numpy()
    small = np.bincount(membership.argmax(axis=1), minlength=membership.shape[1]) < SMALLEST_GROUP
    if not small.any():
        return view
    numbers = [str(h + 1) for h in np.flatnonzero(small)]
    note = (
        "Fewer than five groups are in "
        f"{'each of the group classes' if numbers[1:] else 'group class'} {', '.join(numbers)}, so "
        "the members' classes there are withheld, as is the variation between groups."
    )
    draws, adjusted = view.run.draws, view.run.adjusted
    shift = draws.group_intercepts @ (~small / max(int(np.sum(~small)), 1))
    of_intercept = shift[..., None] * (np.arange(draws.coefficients.shape[-1]) == 0)
    draws = draws.changed(
        coefficients=draws.coefficients + of_intercept,
        group_intercepts=draws.group_intercepts - shift[..., None],
    )
    if adjusted:
        adjusted = replace(
            adjusted, coefficients=adjusted.coefficients + of_intercept[:, adjusted.positions]
        )
    view = replace(view, run=replace(view.run, draws=draws, adjusted=adjusted))
    return _noting(view, note, group_classes=np.flatnonzero(small).tolist())


def _with_safe_outcomes(view: P) -> P:
    kept = {}
    pooled = []
    dropped = []
    for name, column in view.attachments.outcomes.items():
        if (shown := pooled_outcome(column, view.dataset.counts)) is None:
            dropped.append(name)
            continue
        kept[name] = shown
        if shown is not column:
            pooled.append(name)
    if len(survival := view.attachments.survival):
        events = view.dataset.counts @ (survival.iloc[:, 1].cat.codes == 1)
        if events < SMALLEST_GROUP:
            view = view.with_attached(survival=pd.DataFrame())
            view = _noting(view, f"Survival is withheld, as {FEW} had the event.")
    if pooled:
        view = _noting(view, f"Categories of {listed(pooled)} that {FEW} have are pooled.")
    for name in dropped:
        view = _noting(view, f"The outcome {quoted(name)} is withheld, as it singles out {FEW}.")
    if pooled or dropped:
        view = view.with_attached(outcomes=pd.DataFrame(kept))
    return view


def _with_safe_options(view: P, rare_labels: list[str]) -> P:
    if "labels" in view.provenance.reading:  # That of a pooled category would name it.
        view = view.with_reading(labels=view.labels)
    changed = without_private_values(view, rare_labels)
    before, after = view.provenance.reading, changed.provenance.reading
    if options := [f"{name}=" for name in before if before[name] != after[name]]:
        note = (
            f"Values given in {' and '.join(options)} are shown as {WITHHELD}, as they may be "
            f"those of {FEW}."
        )
        return _noting(changed, note, options=True)
    return view


def _without_covariate_labels(view: P) -> P:
    """Keep the display names only of the categories that a table can show.

    No table of estimates has a covariate's categories, so their display names are never needed.
    """
    outcomes_only = replace(view.attachments, covariates=pd.DataFrame())
    given = LABELS.read(view.provenance.reading.get("labels")) or {}
    shown = matched_labels(given, view.codebook, outcomes_only) if given else {}
    kept = {name: text for name, text in given.items() if name in shown or "[" not in name}
    return view if kept == given else view.with_reading(labels=kept)


def _with_safe_accounts(view: P) -> P:
    """Screen the reasons for leaving out rows and items. Format 1 quoted even a rare answer."""
    reasons = pooled_reasons(view.provenance.exclusions)
    if reasons != view.provenance.exclusions:
        view = _noting(view, "A rare combination of reasons for exclusion counts under its first.")
    set_aside = tuple(
        item if item.answer else replace(item, reason=item.reason.partition(", ")[0])
        for item in view.codebook.set_aside
    )
    return replace(
        view,
        provenance=replace(view.provenance, exclusions=reasons),
        codebook=replace(view.codebook, set_aside=set_aside),
    )


def without_rows(view: P) -> P:
    """Drop a screened view's rows, and redact each stored array by its rule for disclosure."""
    run, record, counts = view.run, view.attachments.withheld, view.class_counts
    quantities = stored(view.quantities)
    draws = run.draws.changed(
        **{
            field: quantities[field].redacted(values, counts, record)
            for field, values in run.draws.arrays().items()
        }
    )
    if adjusted := run.adjusted:
        coefficients = quantities["coefficients"].redacted(
            adjusted.coefficients, counts[:, adjusted.positions], record
        )
        centres = _centres(view, adjusted.centres)
        adjusted = replace(adjusted, coefficients=coefficients, centres=centres)
    if run.draws.influence.size and (influence := run.share_influence) is not None:
        axes = principal_axes(run.draws.influence, influence)
        run = replace(run, share_influence=axes.T @ influence)
    shown = signature(draws[view.at_count].with_classes(len(view.classes)))
    return replace(
        view,
        codebook=_with_safe_distributions(view),
        run=replace(run.without_chains(), draws=draws, adjusted=adjusted),
        respondents=None,
        attachments=view.attachments.without_rows(),
        choice=without_mode(view, shown),
    )


def _with_safe_distributions(view: Posterior) -> Codebook:
    """Blur the predictors' distributions, or drop one that would show where a few people stand."""
    codebook, record = view.codebook, view.attachments.withheld

    def shared(distribution: Distribution, is_unsafe: bool) -> Distribution:
        blurred = tuple(each.blurred() for each in distribution.conditionals)
        return Distribution() if is_unsafe else replace(distribution, conditionals=blurred)

    has_few = view.respondents is not None and waves.has_small_bins(view.respondents)
    of_moves = shared(codebook.waves.distribution, has_few or bool(record.transition_columns))
    return replace(
        codebook,
        distribution=shared(codebook.distribution, record.has_rare_predictors),
        waves=replace(codebook.waves, distribution=of_moves),
    )


def _centres(view: Posterior, centres: Floats) -> Floats:
    """Return the design matrix's column means, without the rows of small groups and classes.

    Those rows' values could otherwise be found by subtraction.
    """
    record = view.attachments.withheld
    dataset = view.respondents
    small = record.small(len(view.classes))
    if dataset is None or not (record.directions or small.any()):
        return centres
    matrix = view.codebook.design.matrix(dataset.completions.likeliest)
    others = ~record.reaches(matrix) & ~small[view.probabilities.argmax(axis=1)]
    if not others.any():
        return np.full_like(centres, np.nan)
    return np.average(matrix[others], axis=0, weights=dataset.weights[others])
