"""The record of how the covariance structure and the number of profiles were chosen."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE
from bayeslcr.data.limits import MAX_CORRELATED

Flaw = Literal["", "collapsed", "concentric", "unmatched", "tied", "correlated"]


@dataclass(frozen=True)
class Candidate:
    """The maximum likelihood fit of the answers, with one structure and one number of classes.

    A ``flaw`` is the reason why it was passed over:

    - ``"collapsed"``: a class's variance lies at the floor in some direction.
    - ``"concentric"``: two classes differ in their spread, and hardly in their means.
    - ``"unmatched"``: its classes are not those that the normalised items give.
    - ``"tied"``: its variances by class could follow tied values, and shared ones will do.
    - ``"correlated"``: its further classes do not gain clearly on correlated items.
    """

    covariance: str
    classes: int
    log_likelihood: float
    parameters: int
    bic: float
    flaw: Flaw = ""


@dataclass(frozen=True)
class CovarianceChoice:
    """What was chosen, and from what.

    Attributes
    ----------
    plausible
        The fewest and the most classes, given the gains' errors.
    by_gains
        The number that the gains give, before any flawed solutions are passed over.
    misfit
        As in `Ruling`.
    stop
        The flaw for which there are fewer classes than the gains give, if there are.
    shapes
        As in `Normalised`, if the number comes from the normalised items. Otherwise it is empty.
    residuals
        For trajectories, the dependence of the residuals in words, if that lowered the number.
    """

    covariance: str
    classes: int
    plausible: tuple[int, int]
    by_gains: int
    misfit: bool
    candidates: list[Candidate]
    stop: Flaw = ""
    shapes: dict[str, list[str]] = field(default_factory=dict)
    residuals: str = ""

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "CovarianceChoice":
        candidates = [Candidate(**candidate) for candidate in values["candidates"]]
        fewest, most = values["plausible"]
        return replace(cls(**values), plausible=(fewest, most), candidates=candidates)

    @property
    def has_alternatives(self) -> bool:
        """Whether several structures were compared."""
        return len({candidate.covariance for candidate in self.candidates}) > 1

    @property
    def reason(self) -> str:
        """Say in a clause why there are no more classes, unless the plain gains are the reason."""
        allowed = ""
        if self.shapes:
            *others, last = self.shapes
            allowed = f" once the items' {', '.join(others)}{' and ' * bool(others)}{last}"
            allowed += " were allowed for" if others or last == "ties" else " was allowed for"
        if self.residuals:
            return f"no more were needed with {self.residuals}{allowed}"
        if self.stop == "collapsed":
            return f"a further class collapsed onto tied values{allowed}"
        if self.stop == "concentric":
            return f"a further class differed in its spread but hardly in its means{allowed}"
        if self.stop:
            return (
                f"the gains gave {self.by_gains} classes{allowed}, and this model does not "
                "reproduce so many"
            )
        return allowed and f"a further class added too little to the fit{allowed}"


def covariance_table(
    choice: CovarianceChoice | None, codebook: Codebook, classes: int
) -> pd.DataFrame:
    """Tabulate the candidates, with a verdict on the structure of a fit with so many classes."""
    columns, covariance = list(Candidate.__annotations__), codebook.covariance
    rows = [vars(candidate) for candidate in choice.candidates] if choice else []
    table = pd.DataFrame(rows, columns=columns).set_index(columns[:2])
    table["reported"] = table.index.isin([(covariance, classes)])
    normal = sum(item.type == NORMAL_TYPE for item in codebook.items)
    structure = f"have {COVARIANCES[covariance].description}"
    if classes == 1:
        structure = "are correlated" if codebook.correlated else "are independent"
    chosen = ", as chosen by BIC" if choice and choice.has_alternatives else ""
    verdict = f"In this model the normal items {structure} (“{covariance}”){chosen}."
    if normal > MAX_CORRELATED:
        verdict += f" Over {MAX_CORRELATED} cannot be correlated, so there may be too many classes."
    is_of_note = codebook.correlated or (chosen and normal > (classes == 1))
    table.attrs["verdict"] = verdict if is_of_note else ""
    return table
