"""The paper's workflow: choose the number of classes without predictors, then regress."""

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd

from bayeslcr.api.options import FitOptions, taking
from bayeslcr.api.results import Fit
from bayeslcr.api.running import check_checkpoint
from bayeslcr.api.study import Study
from bayeslcr.errors import ConvergenceWarning, InputError
from bayeslcr.model.combinations import Feature, check_combination
from bayeslcr.posterior.attachments import ExtraTable
from bayeslcr.posterior.partitions.distances import adjusted_rand_index, variation_of_information
from bayeslcr.sampling.problem import build_problem
from bayeslcr.storage.checkpoint import discard

_SELECTIONS = ("none", "items", "predictors", "both")


@dataclass(frozen=True, repr=False, eq=False)
class TwoStage:
    """The result of :func:`two_stage`.

    Attributes
    ----------
    classes
        The number of classes in the first fit's :meth:`Fit.partition`, which all later fits have.
    fits
        ``"count"`` infers the number and ``"refit"`` fixes it, both without predictors. With
        predictors there are also ``"none"``, ``"items"``, ``"predictors"`` and ``"both"``, named
        for what they select. All use the same respondents.
    table
        One row for each fit. Its partition is compared with the first fit's.
    """

    classes: int
    fits: Mapping[str, Fit]
    table: pd.DataFrame

    @property
    def final(self) -> Fit:
        """The last fit, which selects both items and predictors."""
        return list(self.fits.values())[-1]

    @property
    def verdict(self) -> str:
        """What the workflow found, in plain words, with any failure to converge first."""
        failed = self.table.index[~self.table["converged"]]
        first = self.fits["count"]
        lines = []
        if len(failed):
            lines.append(f"NOT CONVERGED: do not report the fits {', '.join(failed)}.")
        number = "chosen number" if first.specification.fixed else "most probable number"
        classes = "1 class" if self.classes == 1 else f"{self.classes} classes"
        lines.append(
            f"The first fit's partition has {classes}; its {number} is {len(first.classes)}."
        )
        if self.classes == 1 and len(first.classes) > 1 and not first.lacks_evidence:
            lines.append(
                "There is evidence of classes, but membership is too uncertain for any partition "
                f"to beat a single cluster. Use the {number} instead."
            )
        elif self.classes < len(first.classes):
            lines.append(
                "A partition leaves out classes that are tiny or that overlap widely, so this may "
                "be too few. Compare it with classes='auto' and the predictors."
            )
        elif self.classes > len(first.classes):
            lines.append(
                "A partition can give respondents who fit no class well a cluster of their own, so "
                "this may be too many. See the size of the smallest class."
            )
        inside = self.table.loc["refit", "in_credible_ball"]
        lines.append(
            f"The refit's partition is {'inside' if inside else 'OUTSIDE'} the 95% credible ball."
        )
        return " ".join(lines)

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.to_string(float_format='{:.2f}'.format)}"


@taking(FitOptions)
def two_stage(*columns: Any, **options: Any) -> TwoStage:
    """Infer the number of classes, refit at that number, and then fit each kind of selection.

    The arguments are those of :func:`fit`. ``classes`` is ``"auto"`` or ``"dp"``, and with
    ``select`` it describes the two fits that have no predictors. Each fit has its own
    ``checkpoint``, with the fit's name after the given one's stem.
    """
    given = FitOptions.of(*columns, **options)
    checkpoint = Path(given.checkpoint) if given.checkpoint else None
    study = Study.read(given)
    result = two_stage_study(study, given.executor, given.progress, checkpoint, given.resume)
    for path in stage_checkpoints(checkpoint).values():
        discard(path)
    return result


def stage_checkpoints(checkpoint: Path | None) -> dict[str, Path]:
    """Return the checkpoint of each of the workflow's fits, by the fit's name."""
    if checkpoint is None:
        return {}
    names = ("count", "refit", *_SELECTIONS)
    return {name: checkpoint.with_stem(f"{checkpoint.stem}-{name}") for name in names}


def two_stage_study(
    study: Study,
    executor: Executor | None,
    progress: bool,
    checkpoint: Path | None = None,
    resume: bool = False,
) -> TwoStage:
    """Run the workflow. Its checkpoints are left for the caller to delete."""
    if study.dataset.codebook.tests:
        raise InputError(
            "The two-stage workflow finds the number of classes, and a study of the accuracy of "
            "tests has two. Use a plain fit."
        )
    if study.specification.fixed:
        raise InputError(
            "The two-stage workflow finds the number of classes. Leave out classes= (--classes)."
        )
    # A panel study or a bad prior is refused before the first fit.
    one_class = study.with_model(classes=1).specification
    check_combination(study.dataset.codebook, one_class, Feature.TWO_STAGE)
    problem = build_problem(study.dataset, one_class)
    fewest = problem.model.structure.fewest_classes
    checkpoints = stage_checkpoints(checkpoint)
    for path in checkpoints.values():
        check_checkpoint(path, resume)

    def fitted(name: str, stage: Study) -> Fit:
        return stage.fit(executor, progress, checkpoints.get(name), resume)

    fits = {"count": fitted("count", study.without_predictors())}
    ball = fits["count"].credible_ball()
    study = study.with_model(classes=max(int(ball.centre.nunique()), fewest))
    fits["refit"] = fitted("refit", study.without_predictors())
    if study.dataset.codebook.design.terms:
        for select in _SELECTIONS:
            fits[select] = fitted(select, study.with_model(select=select))

    rows = []
    for fit in fits.values():
        partition = fit.posterior.clustering.by_respondent()
        rows.append(
            {
                "converged": fit.diagnostics.converged,
                "classes": len(fit.classes),
                "partition_classes": partition.nunique(),
                "smallest_class": fit.shares["mean"].min(),
                "items": int((fit.item_inclusion >= 0.5).sum()),
                "predictors": int((fit.predictor_inclusion >= 0.5).sum()),
                "vi": variation_of_information(ball.centre, partition),
                "ari": adjusted_rand_index(ball.centre, partition),
                "in_credible_ball": ball.contains(partition),
            }
        )
    table = pd.DataFrame(rows, pd.Index(list(fits), name="fit"))
    result = TwoStage(study.specification.most_classes, MappingProxyType(fits), table)
    titled = ExtraTable("The two-stage workflow", table, result.verdict, _methods(fits["count"]))
    attachments = study.attachments.with_table("two_stage", titled)
    for name in list(fits)[1:]:
        fits[name] = Fit(replace(fits[name].posterior, attachments=attachments))
    if not table["converged"].all():
        warnings.warn(result.verdict, ConvergenceWarning, stacklevel=3)
    return result


def _methods(first: Fit) -> str:
    if first.specification.fixed:
        count = "its number of classes chosen by what each further class added to the fit"
    elif first.specification.classes == "dp":
        count = "a Dirichlet process prior"
    else:
        count = "an unknown number of classes"
    return (
        f"The number of classes was chosen from the same data. A first fit had no predictors and "
        f"{count}, and we counted the clusters in its partition that minimised Wade and "
        "Ghahramani's (2018) lower bound on the posterior expected variation of information. The "
        "intervals leave out the doubt about that number."
    )
