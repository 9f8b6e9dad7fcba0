"""The checks over time in a panel study, and what they found, each with its remedy."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_GROUPS
from bayeslcr.data.options.dependence_options import spelled_direct
from bayeslcr.data.text import printable
from bayeslcr.data.waves import WAVE
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.analysis.check_weights import CheckWeights
from bayeslcr.posterior.analysis.discrepancy import SIGNIFICANCE
from bayeslcr.posterior.analysis.invariance import InvarianceCheck
from bayeslcr.posterior.analysis.mixture_components import ComponentDraws
from bayeslcr.posterior.analysis.remedies import TRAIT, could_add_trait, explained_by
from bayeslcr.posterior.analysis.serial_dependence import Association, StabilityCheck, second_order
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index

STABILITY = "stability"
MEANING = "meaning"
HISTORY = "history"
OVERALL = "(all)"  # in place of an item

_COLUMNS = ["effect", "excess", "p_value"]
_FEW_ITEMS = 3


class WaveChecks:
    """Accumulates the checks of ``Checks.waves``, draw by draw.

    Parameters
    ----------
    people : (respondent,) each respondent's row of the dataset.
    answers : (item, occasion)
    levels : (item,) the numbers of answers.
    weights : (occasion,)
    """

    def __init__(
        self,
        dataset: Dataset,
        people: Integers,
        answers: NDArray[np.integer],
        levels: Integers,
        weights: Floats,
    ) -> None:
        codebook, attended = dataset.codebook, dataset.attended[people]
        self._dataset, self._people = dataset, people
        self._names = [item.name for item in codebook.items]
        self._stability = StabilityCheck(codebook.items, answers, levels, attended)
        waves = pd.DataFrame({WAVE: np.nonzero(attended)[1]}, dtype="category")
        unmodelled = waves[[]] if codebook.has_direct_waves else waves
        self._meaning = InvarianceCheck(unmodelled, self._names, answers, levels, weights)

    def add(
        self,
        profiles: NDArray[np.float32],
        components: NDArray[np.integer],
        classes: NDArray[np.integer],
        replicate: NDArray[np.integer],
    ) -> None:
        """Add one draw, as for `InvarianceCheck`."""
        self._stability.add(profiles, components)
        self._meaning.add(profiles, components, classes, replicate)

    def table(self, sampled: ComponentDraws, design_effects: Floats) -> pd.DataFrame:
        """Tabulate the three checks. The ``design_effects`` are (item,), as for the other checks.

        Stability's level is split evenly between the test of the total and those of the items.
        """
        dataset, people, count = self._dataset, self._people, len(self._names)
        weighting = CheckWeights.of(dataset, people)
        multiples = np.append(2, np.full(count, 2 * count))
        stability = self._tested(
            self._stability.test(weighting), [OVERALL, *self._names], multiples
        )
        parts = {
            STABILITY: pd.concat([stability[:1], stability[1:].sort_values("excess")[::-1]]),
            MEANING: self._meaning.table(design_effects)
            .droplevel("predictor")
            .rename(columns={"misplaced": "effect"}),
        }
        if sampled.mixture.classes > 1 and dataset.attended[people, 2:].any():
            found = second_order(dataset, people, sampled.draws, sampled.paths, weighting)
            parts[HISTORY] = self._tested(found, [OVERALL], np.ones(1))
        entries = [(check, item) for check, part in parts.items() for item in part.index]
        return wave_table(entries, np.vstack([part[_COLUMNS] for part in parts.values()]))

    def _tested(self, found: Association, names: list[str], multiples: Floats) -> pd.DataFrame:
        """Add one-sided p-values, times the Bonferroni ``multiples``."""
        survey, freedom = self._dataset.codebook.survey, len(self._people) - 1
        freedom = min(freedom, survey.degrees_of_freedom) if survey else freedom
        p_values = np.minimum(stdtr(freedom, -found.excess) * multiples, 1.0)
        return pd.DataFrame(np.column_stack([*found, p_values]), names, _COLUMNS)


def wave_table(entries: list[tuple[str, str]], numbers: Floats) -> pd.DataFrame:
    """Lay out ``Checks.waves``, from each check and item's effect, excess and p-value."""
    index = ordered_index(entries, ["check", "item"])
    table = pd.DataFrame(numbers.reshape(-1, len(_COLUMNS)), index, _COLUMNS)
    return table.assign(flagged=table["p_value"] < SIGNIFICANCE)


def flagged_items(table: pd.DataFrame, check: str) -> list[str]:
    """List the items that a check flags, worst first, after `OVERALL` if that is flagged."""
    return [item for name, item in table.index[table["flagged"]] if name == check]


def wave_findings(table: pd.DataFrame, posterior: Posterior) -> dict[str, str]:
    """Say what each check that was made found, with the remedy if it is flagged."""
    made = table.index.unique("check")
    findings = {STABILITY: _stability, MEANING: _meaning, HISTORY: _history}
    return {check: findings[check](table, posterior) for check in made}


def _stability(table: pd.DataFrame, posterior: Posterior) -> str:
    flagged, explained = flagged_items(table, STABILITY), explained_by(posterior)
    if not flagged:
        return f"A person's answers are not clearly more alike across waves than {explained}."
    items = [item for item in flagged if item != OVERALL]
    worst = f" ({_named(items)})" if items else ""
    finding = f"A person's answers are more alike across waves than {explained}{worst}."
    if len(posterior.classes) > 1 and not posterior.lacks_evidence:
        finding += " Stable differences between people can then pass for staying in a class."
    if could_add_trait(posterior):
        return f"{finding} To allow for them, add {TRAIT}, the random-intercept model."
    if posterior.codebook.dependence.trait and items:
        return (
            f"{finding} The trait is common to the items, and no option gives each its own. See "
            "whether the transitions hold without the worst items."
        )
    return f"{finding} {_more_classes(posterior) or 'No option allows for that with these items.'}"


def _meaning(table: pd.DataFrame, posterior: Posterior) -> str:
    flagged, codebook = flagged_items(table, MEANING), posterior.codebook
    if not flagged:
        return "No item clearly changes its meaning between waves."
    subject = "An item changes its" if len(flagged) == 1 else f"{len(flagged):,} items change their"
    remedy = f"To allow for it, give {spelled_direct(codebook.waves.column or WAVE)}"
    if codebook.correlated or len(codebook.waves.names) > MAX_GROUPS:
        remedy = "Leave such an item out, or fit fewer waves with where= (--where)"
    elif codebook.dependence.direct:
        remedy += " in place of the one that you gave"
    return printable(
        f"{subject} meaning between waves, as people in one class answer differently at different "
        f"waves ({_named(flagged)}). That can pass for moves between classes. {remedy}."
    )


def _history(table: pd.DataFrame, posterior: Posterior) -> str:
    if not flagged_items(table, HISTORY):
        return "Given a person's class at one wave, the wave before does not clearly matter."
    finding = (
        "The past matters beyond the last wave: people stay in or return to their class of two "
        "waves before more often than the model expects. The transitions are then averages over "
        "people who differ, and the probabilities of whole paths are too low for those who stay."
    )
    if could_add_trait(posterior) and flagged_items(table, STABILITY):
        return f"{finding} Try {TRAIT} first, as stable differences have this effect too."
    more = _more_classes(posterior, ", which may set apart those who never move")
    return (
        f"{finding} If you have columns that tell who moves, name them in transition_predictors= "
        f"(--transition-predictors). {more}"
    ).rstrip()


def _more_classes(posterior: Posterior, reason: str = "") -> str:
    more = len(posterior.classes) + 1
    return f"Try classes={more} (--classes {more}){reason}." if more <= ORIGINS else ""


def _named(items: list[str]) -> str:
    names = ", ".join(items[:_FEW_ITEMS])
    return f"most of all {names}" if len(items) > _FEW_ITEMS else names
