"""What goes into a manuscript, in order, whatever its format."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from bayeslcr.data.options.codes import Codes
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.blocks import Picture, TableBlock
from bayeslcr.report.findings import passages
from bayeslcr.report.manuscript.references import Citation, cited_in
from bayeslcr.report.methods import paragraphs
from bayeslcr.report.outputs import PAGE_WIDTH, TALLEST, Output
from bayeslcr.report.prose.methods import short_methods
from bayeslcr.report.prose.paper import Paper, Part, without_advice
from bayeslcr.report.sections import exhibited
from bayeslcr.report.statements import subtitle, title
from bayeslcr.report.wording import joined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Style = Literal["Title", "Alarm", "Note", "Heading 1", "Heading 2", "Normal"]

_RESULTS = (
    *(Part.SAMPLE, Part.NUMBER, Part.ACCURACY, Part.CLASSES, Part.GROUPS, Part.TRANSITIONS),
    *(Part.PREDICTORS, Part.MOVES, Part.OUTCOMES, Part.CHECKS),
)
_ONE_PARAGRAPH = (Part.SAMPLE, Part.NUMBER, Part.CHECKS, Part.LIMITATIONS, Part.WITHHELD)


@dataclass(frozen=True)
class Text:
    text: str
    style: Style = "Normal"
    new_page: bool = False


@dataclass(frozen=True)
class NumberedTable:
    label: str  # as in "Table S1"
    table: TableBlock


@dataclass(frozen=True)
class NumberedFigure:
    label: str
    picture: Picture

    def drawn(self) -> tuple["Figure", str, str]:
        """Draw the figure, and return it with its caption and its alternative text."""
        figure = self.picture.draw(title=False, caption=False)
        caption = joined(f"{figure.get_label()}.", without_advice(getattr(figure, "caption", "")))
        return figure, caption, joined(self.picture.description, caption)


def printed_width(figure: "Figure") -> float:
    """Return a figure's width in inches, once it is scaled down to fit on a page."""
    width, height = figure.get_size_inches()
    return float(width * min(1.0, PAGE_WIDTH / width, TALLEST / height))


Element = Text | Citation | NumberedTable | NumberedFigure


def manuscript(view: Analysis, combine: Codes) -> list[Element]:
    """Gather the manuscript of a shareable view. Its first element is the title."""
    exhibits: dict[str, dict[str, TableBlock | Picture]] = {}
    main = _numbered(view, combine, Output.MANUSCRIPT, exhibits)
    supplement = _numbered(view, combine, Output.SUPPLEMENT, exhibits)
    paper = Paper(view, combine, exhibits)
    parts = passages(paper)

    def part(which: Part, style: Style) -> Iterator[Text]:
        if texts := parts[which]:
            yield Text(which.value, style)
            yield from map(Text, [joined(*texts)] if which in _ONE_PARAGRAPH else texts)

    elements: list[Element] = [Text(title(view), "Title"), Text(subtitle(view))]
    if not view.diagnostics.converged:
        elements.append(Text(without_advice(view.diagnostics.verdict), "Alarm"))
    elements += [Text(note, "Note") for note in parts[Part.NOTE]]
    elements += [Text("Methods", "Heading 1"), *map(Text, short_methods(paper))]
    elements.append(Text("Results", "Heading 1"))
    elements += [text for which in _RESULTS for text in part(which, "Heading 2")]
    elements += part(Part.LIMITATIONS, "Heading 1")
    elements += _references([*elements, *main], "References", "Heading 1")
    for heading, kind in (("Tables", NumberedTable), ("Figures", NumberedFigure)):
        if chosen := [element for element in main if isinstance(element, kind)]:
            elements += [Text(heading, "Heading 1", new_page=True), *chosen]

    details = [Text("Supplement", "Heading 1", True), Text("Detailed methods", "Heading 2")]
    details += [*map(Text, paragraphs(view, paper.shown)), *part(Part.WITHHELD, "Heading 2")]
    references = _references([*details, *supplement], "Supplementary references", "Heading 2")
    supplement.sort(key=lambda element: isinstance(element, NumberedFigure))
    return [*elements, *details, *references, *supplement]


def _numbered(
    view: Analysis,
    combine: Codes,
    output: Output,
    exhibits: dict[str, dict[str, TableBlock | Picture]],
) -> list[Element]:
    """Number the tables and figures of the paper or its supplement, and list them by exhibit."""
    warning = "" if view.diagnostics.converged else "NOT CONVERGED. "  # Tables get copied out.
    elements, counts = list[Element](), Counter[str]()
    for exhibit, block in exhibited(view, output, combine):
        if not isinstance(block, TableBlock | Picture):
            continue
        kind = "Table" if isinstance(block, TableBlock) else "Figure"
        counts[kind] += 1
        label = f"{kind} {'S' * (output is Output.SUPPLEMENT)}{counts[kind]}"
        exhibits.setdefault(exhibit.name, {})[label] = block
        if isinstance(block, Picture):
            elements.append(NumberedFigure(label, block))
        else:
            note = without_advice(joined(block.lead, block.note))
            table = replace(block, caption=warning + block.caption, note=note)
            elements.append(NumberedTable(label, table))
    return elements


def _references(elements: list[Element], heading: str, style: Style) -> list[Element]:
    texts = [element.text for element in elements if isinstance(element, Text)]
    texts += [element.table.note for element in elements if isinstance(element, NumberedTable)]
    cited = cited_in(joined(*texts))
    return [Text(heading, style), *cited] if cited else []
