"""Which of a panel study's tables and plots a fit has, for the list in ``report/sections.py``."""

from collections.abc import Iterator
from functools import partial

from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.blocks import Block, Heading, Picture
from bayeslcr.report.outputs import PAGE_WIDTH, ReportStyle
from bayeslcr.report.plots import Plots
from bayeslcr.report.transitions import tables
from bayeslcr.report.transitions.estimates import (
    differ_by_interval,
    has_move_ratios,
    has_transitions,
    has_wave_shares,
)

_MOST_IN_PAPER = 25  # rows of transitions by interval
_FLOWS = "A flow diagram with a stack of classes at each wave, and bands for the moves."


def attendance(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if view.provenance.attendance:
        yield tables.attendance(view)


def wave_shares(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if has_wave_shares(view):
        yield tables.wave_shares(view)


def flow_diagram(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if has_transitions(view):
        size = PAGE_WIDTH if style.journal else None
        yield Picture(partial(Plots(view, False).transitions, size=size), _FLOWS)


def transitions(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if has_transitions(view):
        yield tables.transitions(view)


def by_interval(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if not style.journal or _is_in_paper(view):
        yield from _by_interval(view)


def supplementary_intervals(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if not _is_in_paper(view):
        yield from _by_interval(view)


def _is_in_paper(view: Analysis) -> bool:
    """A paper has each interval's matrix if the model gives each its own, and they fit a page."""
    waves = view.codebook.waves
    return waves.by_wave and waves.intervals * len(view.classes) <= _MOST_IN_PAPER


def _by_interval(view: Analysis) -> Iterator[Block]:
    if has_transitions(view) and differ_by_interval(view):
        yield tables.transitions_by_interval(view)


def paths(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if has_transitions(view) and len(view.paths):
        yield tables.paths(view, style)


def move_ratios(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if has_move_ratios(view):
        yield Heading("Predictors of the moves")
        yield (
            "An odds ratio above 1 means that the predictor goes with making that move rather than "
            "staying. Each compares people who are in the same class at the wave before."
        )
        yield tables.move_ratios(view, style)
