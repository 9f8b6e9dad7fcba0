"""What a fit carries besides its model. None of it changes the draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Subscale:
    """A sum of items. ``scores`` has, for each item, the score of each of its answers."""

    name: str
    items: tuple[str, ...]
    scores: tuple[tuple[float, ...], ...]

    @property
    def lowest(self) -> float:
        return sum(map(min, self.scores))

    @property
    def highest(self) -> float:
        return sum(map(max, self.scores))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Subscale":
        return cls(values["name"], tuple(values["items"]), tuple(map(tuple, values["scores"])))


@dataclass(frozen=True, eq=False)
class ExtraTable:
    """An aggregate table with a title, and a note on how to read it."""

    title: str
    table: pd.DataFrame
    note: str = ""

    def to_json(self) -> dict[str, Any]:
        columns = self.table.reset_index().to_dict("list")
        index = list(columns)[: self.table.index.nlevels]
        return {"title": self.title, "note": self.note, "index": index, "columns": columns}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "ExtraTable":
        table = pd.DataFrame(values["columns"]).set_index(values["index"])
        return cls(values["title"], table, values["note"])


@dataclass(frozen=True, eq=False)
class Extras:
    """Outcomes, subscales and further tables.

    Attributes
    ----------
    outcomes
        Numbers or categories, with one row for each row used.
    tables
        Tables that do not depend on how the classes are numbered.
    summaries
        Each has numbers or flags for the rows used. A fit shows their means by assigned class.
    """

    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)
    subscales: tuple[Subscale, ...] = ()
    tables: Mapping[str, ExtraTable] = field(default_factory=dict)
    summaries: Mapping[str, ExtraTable] = field(default_factory=dict)

    def without_rows(self) -> "Extras":
        """With nothing about single respondents."""
        return replace(self, outcomes=pd.DataFrame(), summaries={})

    def with_table(self, name: str, table: ExtraTable) -> "Extras":
        return replace(self, tables={**self.tables, name: table})
