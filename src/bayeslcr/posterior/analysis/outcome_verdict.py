"""The sentences that say how outcomes were estimated, and how far they can be trusted.

Columns' names are `marked` in them, so that each output can show those in its own way.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.variables import few_codes
from bayeslcr.data.text import counted, listed, quoted
from bayeslcr.kernels.numerics.arrays import Flags
from bayeslcr.posterior.analysis.outcome_sample import OutcomeSample, WaveSample
from bayeslcr.posterior.attachments import Attachments

HAZARDS = "proportional hazards"

_LOW_ENTROPY = 0.5


@dataclass(frozen=True, eq=False)
class Approach:
    """How one outcome was estimated. It says nothing about any single respondent."""

    regression: str | None = None  # the family's name, or None under the BCH method
    determined: bool = False  # by the answers
    related: bool = False  # to the answers within classes, short of that
    # By covariate that was adjusted for, the (class,) flags of those that lack overlap.
    scarce: Mapping[str, Flags] = field(default_factory=dict)
    proportional: bool = True  # as far as the test of a time to an event can tell

    @property
    def adjusted(self) -> bool:
        return bool(self.scarce)


Approaches = Mapping[str, Approach]  # of the outcomes that have an estimate


def marked(names: Iterable[str]) -> str:
    """List columns' names, each between null characters, which no name can hold."""
    texts = [f"\0{name}\0" for name in names]
    *others, last = texts if len(texts) <= 20 else [*texts[:20], f"{len(texts) - 20:,} more"]
    return f"{', '.join(others)} and {last}" if others else last


def rendered(text: str, shown: Callable[[str], str]) -> str:
    """Write the `marked` names in a text as ``shown`` does."""
    return re.sub("\0(.*?)\0", lambda found: shown(found[1]), text)


def scope(sample: OutcomeSample) -> list[str]:
    """In a panel study, say which wave's classes the outcomes are by, and who is left out."""
    if not (isinstance(sample, WaveSample) and sample.posterior.attachments.has_outcomes):
        return []
    lines = [f"Outcomes are by the class at wave {sample.name}."]
    if not sample.attended.all():
        given = "their predictors and earlier classes" if sample.wave else "their predictors"
        lines.append(
            f"They are from the {counted(int(sample.dataset.counts.sum()), 'respondent')} who "
            f"attended it, weighted by {given} to stand for everyone. That assumes that attending "
            "did not depend further on the class or on the outcome."
        )
    if sample.wave and len(sample.attachments.survival):
        lines.append(
            "The time to the event must be counted from that wave. If it starts earlier, the "
            "classes were found during follow-up, and the hazard ratios and curves are biased."
        )
    return lines


def estimation(approaches: Approaches, covariates: list[str]) -> list[str]:
    """State the methods in at most three sentences, for a verdict or a paper."""
    by_family: dict[str | None, list[str]] = {}
    for name, approach in approaches.items():
        if not approach.determined:
            by_family.setdefault(approach.regression, []).append(name)
    methods, lines = [], []
    if bch := by_family.pop(None, []):
        which = f" for {marked(bch)}" if len(bch) < len(approaches) else ""
        methods.append(f"the BCH method (Bolck, Croon and Hagenaars 2004){which}")
    if by_family:
        models = "; ".join(f"{family} for {marked(names)}" for family, names in by_family.items())
        methods.append(f"two-step regression (Bakk and Kuha 2018: {models})")
    if methods:
        lines.append(
            f"Outcomes were corrected for misclassification by {' and by '.join(methods)}, with a "
            "Bayesian bootstrap over the posterior draws, and compared by Wald tests."
        )
    if determined := [name for name, approach in approaches.items() if approach.determined]:
        lines.append(
            f"The answers determine {marked(determined)}, or nearly so, and such an outcome was "
            "estimated with each respondent's class drawn from its posterior."
        )
    families = {approach.regression or "" for approach in approaches.values() if approach.adjusted}
    if families:
        timed, odds = HAZARDS in families, any("logistic" in family for family in families)
        standardised = ["means, risks and their differences and ratios"] * (families != {HAZARDS})
        conditional = " and ".join(["odds ratios"] * odds + ["hazard ratios"] * timed)
        lines.append(
            f"Estimates were adjusted for {marked(covariates)}, which entered the model of class "
            f"membership too; {', like '.join(standardised + ['survival curves'] * timed)}"
            f"{',' * (timed and bool(standardised))} were standardised to everyone's covariates"
            + (f", whereas {conditional} are conditional on them." if conditional else ".")
        )
    return lines


def cautions(approaches: Approaches, classes: pd.Index) -> list[str]:
    """State what must be read with the estimates, wherever they are reported."""
    scarce: dict[str, Flags] = {}
    for approach in approaches.values():
        scarce |= {name: flags | scarce.get(name, False) for name, flags in approach.scarce.items()}
    lines = [
        f"The classes barely overlap on {marked([name])}: the adjusted estimates for "
        f"{named(classes, flags)} are extrapolated to values of it that hardly any of their "
        "members with the outcome have."
        for name, flags in scarce.items()
        if flags.any()
    ]
    if related := [name for name, approach in approaches.items() if approach.related]:
        lines.append(
            f"Within the classes, the answers still predict {marked(related)}. The correction "
            "assumes that they do not, so it may misstate the differences."
        )
    if determined := [name for name, approach in approaches.items() if approach.determined]:
        lines.append(
            f"Differences in {marked(determined)} follow from the answers, so they describe the "
            "classes without being evidence for them."
        )
    if not all(approach.proportional for approach in approaches.values()):
        lines.append(
            "The classes' hazards are not proportional, so each hazard ratio is an average over "
            "this follow-up. The survival curves do not assume that they are."
        )
    return lines


def censoring(approaches: Approaches) -> list[str]:
    text = (
        "Censoring was taken to be unrelated to the class and to the event, given any covariates. "
        "If a competing event censors, the hazard ratios are cause-specific and the curves "
        "overstate the risk."
    )
    return [text for approach in approaches.values() if approach.regression == HAZARDS]


def _coded(covariates: pd.DataFrame) -> list[str]:
    numbers = covariates.select_dtypes("number")
    return [str(name) for name, column in numbers.items() if few_codes(column.to_numpy())]


def covariate_notes(covariates: pd.DataFrame, lacking: int) -> list[str]:
    lines = []
    if lacking:
        lines.append(f"Adjusting leaves out {counted(lacking, 'respondent')} without a covariate.")
    if coded := _coded(covariates):
        lines.append(f"The few values of {marked(coded)} were taken as numbers.")
    return lines


def advice(attachments: Attachments, unusable: list[str]) -> list[str]:
    """Say what the analyst should check or change, which a paper leaves out."""
    lines = []
    if unusable:
        lines.append("Take it out of adjust_for= (--adjust-for).")
    elif coded := _coded(attachments.covariates):
        lines.append(f"For categories, name {listed(coded)} in categorical= (--categorical).")
    if len(survival := attachments.survival):
        name, value = survival.columns[1], survival.iloc[:, 1].cat.categories[1]
        lines.append(f"The event is {quoted(value)} in {quoted(name)}.")
    return lines


def determined_covariates(names: list[str]) -> str:
    return (
        f"{marked(names)} is computed from the items, so it all but fixes the class, and the "
        "outcomes cannot be adjusted for it. They are left blank."
    )


def restriction(outcome: str, covariate: str, is_constant: bool) -> str:
    """Note that an outcome is never observed at some of a covariate's values."""
    outcome, covariate = marked([outcome]), marked([covariate])
    if is_constant:
        return (
            f"All who have a value of {outcome} are alike in {covariate}, so it describes "
            "only such respondents, and is not adjusted for that."
        )
    return (
        f"Some categories of {covariate} have nobody with a value of {outcome}, so it "
        "describes only the others."
    )


def too_few(outcome: str, classes: pd.Index, few: Flags) -> str:
    return (
        f"Too few who are clearly in {named(classes, few)} have a value of {marked([outcome])} to "
        "estimate it."
    )


def too_few_events(outcome: str) -> str:
    return f"With under {SMALLEST_GROUP} events, {marked([outcome])} is left blank."


def sparse_events(outcome: str, classes: pd.Index, sparse: Flags) -> str:
    return (
        f"Under {SMALLEST_GROUP} events are expected in {named(classes, sparse)}, so there "
        f"{marked([outcome])} rests partly on the prior."
    )


def blank_ratios(outcome: str) -> str:
    return (
        f"Some ratios of {marked([outcome])} are left blank, as a class has too few events, or too "
        "few without one, to bound them."
    )


def dropout(lacking: Mapping[str, int], respondents: int, approaches: Approaches) -> list[str]:
    """Say how many respondents lack each outcome, and what the estimates assume about them."""
    lacking = {name: size for name, size in lacking.items() if size}
    if not lacking:
        return []
    parts = [
        f"{size:,} {'lacks' if size == 1 else 'lack'} {marked([name])}"
        for name, size in lacking.items()
    ]
    lines = [f"Of the {respondents:,} respondents, {'; '.join(parts)}."]
    incomplete = [approaches[name] for name in lacking if name in approaches]
    if not all(approach.determined for approach in incomplete):
        lines.append(
            "The estimates allow for who is missing to depend on the answers, but not further on "
            "the class or on the outcome."
        )
    if any(approach.determined for approach in incomplete):
        lines.append("An outcome that the answers determine describes those who have it.")
    return lines


def named(classes: pd.Index, chosen: Flags) -> str:
    names = classes[chosen]
    text = ", ".join(map(str, names)) if names.dtype.kind == "i" else listed(names, len(names))
    return f"classes {text}" if len(names) > 1 else f"class {text}"


def separation(classes: pd.Index, separated: Flags, too_small: Flags, entropy: float) -> list[str]:
    """Note poor separation. A class that is ``too_small`` is blank however distinct it is."""
    if not separated.any():
        return [
            "The answers separate the classes too poorly to correct for misclassification, so the "
            "outcomes that need it are left blank. The description of assigned classes is no "
            "substitute."
        ]
    lines = []
    if (poorly_separated := ~separated & ~too_small).any():
        lines.append(
            f"The answers separate {named(classes, poorly_separated)} too poorly to correct, so "
            "those estimates are left blank."
        )
    if entropy < _LOW_ENTROPY:
        lines.append(
            f"The relative entropy from the answers alone is only {entropy:.2f}, so the correction "
            "is large and leans heavily on the model."
        )
    return lines
