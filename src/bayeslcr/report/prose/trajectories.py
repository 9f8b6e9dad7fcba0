"""The Results of a study of trajectories: the visits, each class's curves, and the checks."""

from collections.abc import Iterator

from bayeslcr.data.growth import DEGREES
from bayeslcr.posterior.analysis.trajectory_checks import VARIED, form_table, growth_choice
from bayeslcr.posterior.trajectories import Series
from bayeslcr.report.blocks import Cell
from bayeslcr.report.classes import class_names, has_classes, shown_classes, undescribed
from bayeslcr.report.prose.paper import Paper, Part, Passage, without_advice
from bayeslcr.report.trajectories.estimates import (
    at_time,
    effects_in_words,
    series_name,
    shown_series,
    time_text,
    time_unit,
)
from bayeslcr.report.trajectories.statements import chose_effects
from bayeslcr.report.wording import BLANK, joined, p_value

_MOST_DESCRIBED = 3  # series
_ROWS_A_SERIES = 4  # in the table of levels and slopes, with its heading
_LIMITATIONS = {
    "types": "A population whose levels, slopes or residuals are not normal can also give classes "
    "(Bauer and Curran 2003).",
    "ordered": "The classes differed mainly in level, so they may be bands of one population whose "
    "levels are not normal (Bauer and Curran 2003).",
    "continuum": "The classes may be no more than bands of one population, with arbitrary "
    "boundaries.",
    "unclear": "Whether the classes are distinct kinds or parts of one population remains open.",
}


def visits(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if not view.codebook.growth:
        return
    yield (
        Part.SAMPLE,
        paper.pointer(
            "visits", "the number of people seen at each visit, with its times and values"
        ),
    )
    yield Part.SAMPLE, paper.pointer("attrition", "what was related to the number of visits")
    how = "We retained the model with" if chose_effects(view) else "The reported model had"
    yield Part.NUMBER, f"{how} {effects_in_words(view)}{paper.cite('models')}."
    yield (
        Part.LIMITATIONS,
        "Missed visits were assumed to depend only on what had been observed. If people left "
        "because of a change that was not yet recorded, the curves are biased.",
    )


def curves(paper: Paper) -> Iterator[str]:
    """Describe each class by the rows of the table of levels and slopes."""
    view, rows = paper.view, paper.rows("growth")
    if not rows:
        return
    several = len(view.classes) > 1
    yield joined(
        paper.pointer("curves", "the mean trajectory" + " of each class" * several),
        paper.pointer("growth", "the levels and slopes"),
        paper.pointer(
            "variation", "how much people varied about " + ("their class" if several else "it")
        ),
    )
    for k, name in enumerate(class_names(view)[: shown_classes(view)]):
        if reason := undescribed(view, k):
            why = (
                "had too few members" if "Withheld" in reason else "was too small or too uncertain"
            )
            yield f"{name} {why} to be described."
            continue
        described = (
            _described(
                paper,
                series,
                [row[1 + k] for row in rows[_ROWS_A_SERIES * at + 1 :][:3]],
                not (k or at),
            )
            for at, series in enumerate(shown_series(view)[:_MOST_DESCRIBED])
        )
        if text := "; ".join(filter(None, described)):
            yield f"In {name if several else 'the whole sample'}, {text}."


def _described(paper: Paper, series: Series, cells: list[Cell], is_first: bool) -> str:
    view, shown, (level, slope, change) = paper.view, paper.shown, cells
    if level.text == BLANK:
        return ""
    growth, kind = view.codebook.growth, f"{paper.interval} " * is_first
    first, last = (time_text(growth, it) for it in growth.span)
    direction = "fell" if change.text.startswith("\N{MINUS SIGN}") else "rose"
    overall = (
        f"it {direction} from {first} to {last}"
        if change.strong
        else f"it had no clear net change from {first} to {last}"
    )
    return (
        f"the {series_name(series, shown)} was {level.text} ({kind}{level.detail}) at "
        f"{at_time(view, growth.origin, shown)}, with a slope of {slope.text} ({slope.detail}) per "
        f"{time_unit(view, shown)}, and {overall} (change {change.text}; {change.detail})"
    )


def form_checks(paper: Paper) -> Iterator[Passage]:
    view, cited = paper.view, paper.cite("checks")
    table, degree = form_table(view), view.codebook.growth.degree
    wider = {
        "shape": f"{DEGREES[degree + 1].capitalize()} curves",
        "variances": "Residual variances by class",
    }
    limitations = {
        "shape": f"The {DEGREES[degree]} curves missed part of the shape of the trajectories.",
        "variances": "The classes differed in their residual variance, which the model did not "
        "allow.",
    }
    if "shape" not in table.index:
        yield (
            Part.CHECKS,
            "The curves took a free value at every time, so no other shape was tried.",
        )
    for name, test in table.iterrows():
        result = "fitted clearly better" if test["flagged"] else "did not fit appreciably better"
        p = p_value(test["p_value"])
        yield (
            Part.CHECKS,
            f"{wider[str(name)]} {result}, with p {p if p.startswith('<') else f'= {p}'}{cited}.",
        )
        yield Part.LIMITATIONS, limitations[str(name)] * bool(test["flagged"])


def against_one_population(paper: Paper) -> Iterator[Passage]:
    view, cited = paper.view, paper.cite("checks")
    finding, choice = view.continuum.finding, growth_choice(view)
    if finding is None or choice is None:
        yield Part.CHECKS, without_advice(view.continuum.verdict)
        return
    population = f"one population{VARIED[choice.one_population.random]}"
    if residuals := view.continuum.residuals:
        population += f", allowing for {residuals}"
        yield Part.LIMITATIONS, f"The data had {residuals}, which the estimates did not allow for."
    if not has_classes(view):
        yield Part.CHECKS, f"The data were adequately described by {population}{cited}."
        yield (
            Part.LIMITATIONS,
            "A model with classes fitted at least about as well by BIC, so classes cannot be ruled "
            "out." * (finding == "unclear"),
        )
        return
    results = {
        "types": f"The classes fitted clearly better than {population}, and differed in their "
        "shapes",
        "ordered": f"The classes fitted clearly better than {population}, but were nearly parallel",
        "continuum": f"The classes fitted no better than {population}",
        "unclear": f"The classes did not fit clearly better than {population}",
    }
    yield Part.CHECKS, f"{results[finding]}{cited}."
    yield Part.LIMITATIONS, _LIMITATIONS[finding]
