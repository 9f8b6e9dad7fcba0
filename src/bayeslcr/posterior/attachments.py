"""What a fit carries besides its model. None of it changes the draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from bayeslcr.posterior.withheld import Withheld

# Format 1 saved these tables without their methods. This much is true of all such fits.
_FORMAT_1_METHODS = {
    "cshq_cutoff": (
        "The 33 items of the Children's Sleep Habits Questionnaire (Owens, Spirito and McGuinn "
        "2000) were scored 1 to 3, six of them in reverse, and the two that are in two subscales "
        "were counted once in the total and in the model."
    ),
    "two_stage": (
        "The number of classes was chosen from the same data, as the number of clusters in the "
        "partition of least posterior expected variation of information (Wade and Ghahramani 2018) "
        "in a first fit without predictors. The intervals leave out the doubt about that number."
    ),
}


@dataclass(frozen=True)
class Constant:
    """An item that the model leaves out because everyone gave one answer, and its scores."""

    item: str
    score: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Subscale:
    """A sum of items. ``scores`` has, for each item in the model, the score of each answer."""

    name: str
    items: tuple[str, ...]
    scores: tuple[tuple[float, ...], ...]
    constants: tuple[Constant, ...] = ()

    @classmethod
    def of(
        cls, name: str, scores: Mapping[str, Sequence[float]], given: Mapping[str, int]
    ) -> "Subscale":
        """Make one from each item's scores. ``given`` has the position of each constant answer."""
        modelled = {item: tuple(steps) for item, steps in scores.items() if item not in given}
        constants = tuple(
            Constant(item, steps[given[item]], min(steps), max(steps))
            for item, steps in scores.items()
            if item in given
        )
        return cls(name, tuple(modelled), tuple(modelled.values()), constants)

    @property
    def offset(self) -> float:
        """What the constant items add to everyone's sum."""
        return sum(constant.score for constant in self.constants)

    @property
    def lowest(self) -> float:
        return sum(map(min, self.scores)) + sum(constant.lowest for constant in self.constants)

    @property
    def highest(self) -> float:
        return sum(map(max, self.scores)) + sum(constant.highest for constant in self.constants)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Subscale":
        scores = tuple(map(tuple, values["scores"]))
        constants = tuple(Constant(**saved) for saved in values.get("constants", ()))
        return cls(values["name"], tuple(values["items"]), scores, constants)


@dataclass(frozen=True, eq=False)
class ExtraTable:
    """An aggregate table with a title, and a note on how to read it.

    ``methods`` is what a methods paragraph must say about the step that made the table.
    """

    title: str
    table: pd.DataFrame
    note: str = ""
    methods: str = ""

    def to_json(self) -> dict[str, Any]:
        columns = self.table.reset_index().to_dict("list")
        index = list(columns)[: self.table.index.nlevels]
        texts = {"title": self.title, "note": self.note, "methods": self.methods}
        return texts | {"index": index, "columns": columns}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "ExtraTable":
        table = pd.DataFrame(values["columns"]).set_index(values["index"])
        return cls(values["title"], table, values["note"], values.get("methods", ""))


@dataclass(frozen=True, repr=False)
class Continuum:
    """How the classes compare with one continuous trait.

    Attributes
    ----------
    finding
        ``"continuum"`` if the answers are graded with no sign of types, ``"ordered"`` if the
        classes are mostly steps along one scale, ``"types"`` if one scale is not enough, and
        ``"unclear"`` if the data can't tell. None if under three items have a known order.
        For trajectories the comparison is with one population that has random effects, and
        ``"ordered"`` classes have nearly parallel curves.
    explained
        The trait's gain over independent answers, as a share of the classes'. NaN without classes.
    verdict
        The finding in plain words.
    residuals
        For trajectories, any dependence of the residuals that the comparison allowed for, in words.
    """

    finding: Literal["continuum", "ordered", "types", "unclear"] | None
    explained: float
    verdict: str
    residuals: str = ""

    def __repr__(self) -> str:
        return self.verdict


@dataclass(frozen=True, eq=False)
class Attachments:
    """Outcomes, subscales and further tables.

    Attributes
    ----------
    outcomes, covariates
        Numbers or categories, by row used. Outcomes are adjusted for covariates.
    survival
        By row used, a time, and whether it ended in the event, which is the second category.
    tables
        Tables that do not depend on how the classes are numbered.
    summaries
        Each has numbers or flags for the rows used. A fit shows their means by assigned class.
    withheld
        What a shareable view leaves out.
    two_valued
        In such a view, the lower and the higher value of each numeric term that has only two.
    continuum, units
        In a fit without its rows, the verdict on a continuum and the predictors' readable steps,
        which were computed while it had them.
    paths
        Likewise the commonest paths: each one's classes by their ranks in size, and its estimates.
    """

    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)
    subscales: tuple[Subscale, ...] = ()
    tables: Mapping[str, ExtraTable] = field(default_factory=dict)
    summaries: Mapping[str, ExtraTable] = field(default_factory=dict)
    withheld: Withheld = field(default_factory=Withheld)
    two_valued: Mapping[str, Sequence[float]] = field(default_factory=dict)
    continuum: Continuum | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    units: Mapping[str, float] = field(default_factory=dict)
    survival: pd.DataFrame = field(default_factory=pd.DataFrame)
    paths: Sequence[Sequence[float]] = ()

    @property
    def has_outcomes(self) -> bool:
        return not (self.outcomes.empty and self.survival.empty)

    def methods(self) -> list[str]:
        """Return sentences for the methods paragraph, on the steps that came before this fit."""
        texts = (
            table.methods or _FORMAT_1_METHODS.get(name) for name, table in self.tables.items()
        )
        return [text for text in texts if text]

    def without_rows(self) -> "Attachments":
        """Drop everything that is about single respondents."""
        none = pd.DataFrame()
        return replace(self, outcomes=none, survival=none, covariates=none, summaries={})

    def with_table(self, name: str, table: ExtraTable) -> "Attachments":
        return replace(self, tables={**self.tables, name: table})
