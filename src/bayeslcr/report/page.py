"""Writing the report, and the short view that a notebook shows."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from bayeslcr.data.options.codes import Codes
from bayeslcr.data.text import printable
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.report import findings, sections
from bayeslcr.report.blocks import Cell, Picture
from bayeslcr.report.cautions import ordinal_hint

if TYPE_CHECKING:
    from jinja2 import Environment

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def _inline(picture: Picture, salt: object) -> dict[str, Any]:
    """The inside of a plot's SVG, whose text Matplotlib has escaped, without its repeated ids."""
    from markupsafe import Markup

    from bayeslcr.report.plots.saving import rendered

    figure = picture.draw()
    svg = rendered(figure, "svg", str(salt)).decode()
    inside = svg[svg.index(">", svg.index("<svg")) + 1 : svg.rindex("</svg>")]
    inside = re.sub(r'<g id="[^"]*"', "<g", inside)
    inside = re.sub(
        r"<path d=\"[^\"]*", lambda path: re.sub(r"(\.\d\d)\d+|\n", r"\1", path[0]), inside
    )
    width, height = figure.get_size_inches() * 72
    return {"svg": Markup(inside), "width": width, "height": height, "title": figure.get_label()}


def _shown(value: object) -> object:
    """Text with its control characters made visible. Markup is left as it is."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("bayeslcr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["cell"] = lambda content: (
        content if isinstance(content, Cell) else Cell(content)
    )
    environment.filters["inline"] = _inline
    environment.filters["sentences"] = lambda text: _SENTENCE_END.split(text, maxsplit=1)
    return environment


def _render(template: str, analysis: Analysis, **content: Any) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            diagnostics=analysis.diagnostics,
            note=analysis.provenance.note,
            overview=findings.overview(analysis),
            **content,
        )
    )


def report_html(view: Analysis, combine: Codes) -> str:
    """From a shareable view."""
    found = [*findings.findings(view), *findings.quality(view), ordinal_hint(view)]
    return _render(
        "report.html",
        view,
        title=findings.title(view),
        subtitle=findings.subtitle(view),
        findings=list(filter(None, found)),
        leading=sections.leading_figure(view, combine),
        sections=sections.sections(view, combine),
    )


def notebook_html(analysis: Analysis) -> str:
    analysis = shareable(analysis)
    return _render(
        "notebook.html",
        analysis,
        findings=findings.findings(analysis),
        leading=[],
        tables=sections.notebook_tables(analysis),
    )
