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


def by_interval(view: Analysis, _: ReportStyle) -> Iterator[Block]:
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
