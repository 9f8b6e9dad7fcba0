"""What a manuscript's prose is written from, and the parts into which it goes."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from bayeslcr.data.options.codes import Codes
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.blocks import Cell, Picture, TableBlock, as_cell
from bayeslcr.report.naming import Naming
from bayeslcr.report.wording import joined, series

SENTENCE_END = re.compile(r"(?<=\.) ")

# A sentence that names an option, or that tells the user what to do.
_ADVICE = re.compile(
    r".*\w=.*\(--[a-z]|classes='|Fit (fewer|again)|Read them|Do not read|Decide from|See if it"
    r"|If many share|If it does not apply|Compare another study|To see them"
)


class Part(Enum):
    """The parts that hold findings. A value is the heading."""

    NOTE = ""  # under the title
    SAMPLE = "Sample"
    NUMBER = "Number of classes"
    ACCURACY = "Accuracy of the tests"
    CLASSES = "Description of the classes"
    GROUPS = "Classes of groups"
    TRANSITIONS = "Change over time"
    PREDICTORS = "Predictors of class membership"
    MOVES = "Predictors of the transitions"
    OUTCOMES = "Outcomes"
    CHECKS = "Model checks"
    LIMITATIONS = "Limitations"
    WITHHELD = "Withheld values"


Passage = tuple[Part, str]  # An empty text is left out.


@dataclass(frozen=True)
class Paper:
    """A shareable view, and its tables and figures by their exhibit's name and then by label."""

    view: Analysis
    combine: Codes
    exhibits: Mapping[str, Mapping[str, TableBlock | Picture]]

    @cached_property
    def shown(self) -> Naming:
        return Naming(self.view, from_file=True)

    @property
    def interval(self) -> str:
        return "95% CI" if self.view.codebook.survey else "95% CrI"

    def labels(self, *names: str) -> list[str]:
        return [label for name in names for label in self.exhibits.get(name, ())]

    def _by_kind(self, *names: str) -> list[str]:
        labels, groups = self.labels(*names), []
        for kind in ("Table", "Figure"):
            if numbers := [label.split()[1] for label in labels if label.startswith(kind)]:
                groups.append(f"{kind}{'s' * (len(numbers) > 1)} {series(numbers, len(numbers))}")
        return groups

    def named(self, name: str) -> str:
        """Name an exhibit's tables and figures, as in "Tables 2 and 3"."""
        return series(self._by_kind(name))

    def cite(self, *names: str) -> str:
        """Cite those of the exhibits that the paper has, as in " (Tables 2 and S1; Figure 1)"."""
        return f" ({'; '.join(groups)})" if (groups := self._by_kind(*names)) else ""

    def pointer(self, name: str, what: str) -> str:
        """Say in a sentence that an exhibit shows ``what``, if the paper has it."""
        count = len(self.labels(name))
        return f"{self.named(name)} show{'s' * (count == 1)} {what}." if count else ""

    def rows(self, name: str) -> list[list[Cell]]:
        """Return the cells of an exhibit's tables, which are none if the paper lacks it."""
        blocks = self.exhibits.get(name, {}).values()
        tables = (block for block in blocks if isinstance(block, TableBlock))
        return [list(map(as_cell, row)) for table in tables for row in table.rows]


Wording = Callable[[Paper], Iterable[Passage]]


def without_advice(text: str) -> str:
    """Keep what a text finds, and drop the sentences on what the user should do about it."""
    kept = (sentence for sentence in SENTENCE_END.split(text) if not _ADVICE.match(sentence))
    return joined(*kept).replace("data can't", "data cannot")


def some(names: Iterable[str], most: int = 6) -> str:
    """Join the first few names, with "others" in place of a count that no table has."""
    texts = list(names)
    return series(texts if len(texts) <= most + 1 else [*texts[:most], "others"], most + 1)
