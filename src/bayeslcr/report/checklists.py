"""The table of a reporting guideline's checklist."""

from collections.abc import Iterable
from typing import NamedTuple

from bayeslcr.report.blocks import Cell, Row, TableBlock

ALL_OF_IT = "All of it"


class ChecklistItem(NamedTuple):
    number: str
    topic: str
    reported: str = ""  # where the manuscript has it
    lacking: str = ALL_OF_IT  # what only the authors can supply


def checklist_table(name: str, source: str, items: Iterable[ChecklistItem]) -> TableBlock:
    rows: list[Row] = [
        [f"{number}. {topic}", reported, Cell(lacking, strong=lacking == ALL_OF_IT)]
        for number, topic, reported, lacking in items
    ]
    head = ["Item", "Reported in", "For the authors to supply"]
    note = f"The items are paraphrased. The checklist itself is in {source}."
    return TableBlock(f"{name} checklist", head, rows, note, words=3)
