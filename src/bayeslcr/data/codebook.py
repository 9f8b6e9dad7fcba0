"""How a fit read its data, so that new data can be read the same way."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.covariance import COVARIANCES, UNCONSTRAINED_INDEPENDENCE, correlated_items
from bayeslcr.data.diagnostic_tests import DiagnosticTests
from bayeslcr.data.growth import FEWEST_NODES, MAX_DEGREE, MOST_NODES, RANDOM_EFFECTS, Growth
from bayeslcr.data.item_types import DEFAULT_TYPE, ITEM_TYPES, NO_LIMITS, ORDERED_TYPE, Limits
from bayeslcr.data.known_classes import KnownClasses
from bayeslcr.data.layout import Layout
from bayeslcr.data.limits import (
    MAX_ANSWERS,
    MAX_CURVES,
    MAX_GROUPS,
    MAX_ITEMS,
    MAX_JOINT_ANSWERS,
    MAX_WAVES,
)
from bayeslcr.data.local_dependence import LocalDependence, joint_answers
from bayeslcr.data.multilevel import MAX_GROUP_CLASSES, Multilevel
from bayeslcr.data.options.codes import ALL_ITEMS
from bayeslcr.data.population.design import OPTIONS, SurveyDesign
from bayeslcr.data.predictors.design import Design, Factor, Term, Variable, build_design
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.data.predictors.expression import columns_in, validated
from bayeslcr.data.text import key, printable
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError

_NO_DISTRIBUTION = asdict(Distribution())


@dataclass(frozen=True)
class Item:
    """A question and its answers in order.

    Attributes
    ----------
    label
        The question's text if the data has it, and else its name.
    codes
        The code behind each answer, where the answers are value labels.
    missing
        Further codes that mean no answer.
    ordered
        Whether the answers' order was declared, coded or recognised for certain. If not, it is
        a guess for display, and must not enter any number.
    type
        Its model: a key of `ITEM_TYPES`. A measured item has numbers, and no `answers`.
    real, plausible
        For a measured item, the codes that were declared real, and coarse bounds on its values
        by which new rows are judged.
    floor, ceiling, step
        For a censored item, any `Limits`. They come from values that several respondents have.
    """

    name: str
    label: str
    answers: tuple[str, ...]
    codes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    ordered: bool = False
    type: str = DEFAULT_TYPE
    real: tuple[str, ...] = ()
    plausible: tuple[float, float] | None = None
    floor: float | None = None
    ceiling: float | None = None
    step: float = 0.0

    @property
    def limits(self) -> Limits:
        """The floor and the ceiling, with an infinite one in place of any that it lacks."""
        floor = NO_LIMITS.floor if self.floor is None else self.floor
        return Limits(floor, NO_LIMITS.ceiling if self.ceiling is None else self.ceiling, self.step)

    def within(self, limits: Limits) -> "Item":
        """The same item with these limits."""
        floor, ceiling = map(limits.ends.get, ("floor", "ceiling"))
        return replace(self, floor=floor, ceiling=ceiling, step=limits.step)

    @property
    def measured(self) -> bool:
        return ITEM_TYPES[self.type].measured

    @property
    def has_order(self) -> bool:
        """Whether it can stand on a scale. Two answers can, whichever comes first."""
        return self.ordered or len(self.answers) == 2


@dataclass(frozen=True)
class SetAside:
    """An item that was left out of the model, and why.

    Attributes
    ----------
    answer, code
        The one answer that everyone gave, and the code behind it if it is a value label.
    scale
        All the answers on offer, in order, if they were declared.
    """

    name: str
    reason: str
    answer: str | None = None
    code: str | None = None
    scale: tuple[str, ...] = ()


@dataclass(frozen=True)
class Codebook:
    """The items and predictors of a model. It holds nothing about single respondents.

    Attributes
    ----------
    id, counts
        The names of those columns, if the fit had them.
    layout
        How the file was laid out, and which of its rows were chosen.
    distribution
        That of the predictors, from which missing ones are imputed.
    covariance
        The structure of the normal items' covariance within classes: a key of `COVARIANCES`.
    tests
        In a study of diagnostic accuracy, the positive results and the populations.
    waves
        In a panel study, the waves and the predictors of the transitions between them.
    growth
        In a study of trajectories, the scale of time, and the form of the curves.
    multilevel
        In a study of groups, their column, and the number of their classes.
    """

    items: tuple[Item, ...]
    set_aside: tuple[SetAside, ...] = ()
    design: Design = field(default_factory=Design)
    id: str | None = None
    counts: str | None = None
    layout: Layout = field(default_factory=Layout)
    dependence: LocalDependence = field(default_factory=LocalDependence)
    survey: SurveyDesign = field(default_factory=SurveyDesign)
    distribution: Distribution = field(default_factory=Distribution)
    known: KnownClasses = field(default_factory=KnownClasses)
    covariance: str = UNCONSTRAINED_INDEPENDENCE
    tests: DiagnosticTests = field(default_factory=DiagnosticTests)
    waves: Waves = field(default_factory=Waves)
    growth: Growth = field(default_factory=Growth)
    multilevel: Multilevel = field(default_factory=Multilevel)

    @property
    def coded(self) -> tuple[Item, ...]:
        """The items that have answers, in the order of ``Dataset.answers``."""
        return tuple(item for item in self.items if not item.measured)

    @property
    def measured(self) -> tuple[Item, ...]:
        """The items that have numbers, in the order of ``Dataset.values``."""
        return tuple(item for item in self.items if item.measured)

    @property
    def correlated(self) -> list[int]:
        """The positions of the items that are correlated within classes."""
        return correlated_items([item.type for item in self.items], self.covariance)

    @property
    def is_locally_independent(self) -> bool:
        """Whether the items are independent, and the same for all groups, within a class."""
        return not (self.dependence or self.correlated)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms that predict the classes, and then any that predict the transitions."""
        return (*self.design.terms, *self.waves.design.terms)

    @property
    def is_longitudinal(self) -> bool:
        """Whether a respondent has answers on several occasions: waves, or visits."""
        return bool(self.waves or self.growth)

    @property
    def samples_indicators(self) -> bool:
        """Whether a sampler can give each respondent a class, or must sum them all out."""
        return self.is_locally_independent and not (self.survey or self.is_longitudinal)

    @property
    def has_direct_waves(self) -> bool:
        """Whether the groups of the direct effects are a panel study's waves."""
        return bool(self.waves) and self.dependence.direct == self.waves.column

    @property
    def look_ordinal(self) -> tuple[Item, ...]:
        """The categorical items that have three or more answers in a certain order."""
        categorical = (item for item in self.items if item.type == DEFAULT_TYPE)
        return tuple(item for item in categorical if item.ordered and len(item.answers) > 2)

    @property
    def ordinal_types(self) -> str | dict[str, str]:
        """A value of ``types`` that makes those that `look_ordinal` so, and keeps the others."""
        chosen = {item.name for item in self.look_ordinal}
        types = {
            item.name: ORDERED_TYPE if item.name in chosen else item.type for item in self.items
        }
        # With two answers, the two models are one.
        rest = [item for item in self.items if len(item.answers) != 2]
        exceptions = {item.name: item.type for item in rest if types[item.name] != ORDERED_TYPE}
        if not exceptions:
            return ORDERED_TYPE
        by_name = {name: kind for name, kind in types.items() if kind != DEFAULT_TYPE}
        return min(by_name, {ALL_ITEMS: ORDERED_TYPE} | exceptions, key=len)

    @property
    def columns(self) -> tuple[Item | Variable, ...]:
        """The items, the predictors' columns, and then any that predict only transitions."""
        first = {variable.name for variable in self.design.variables}
        later = (it for it in self.waves.design.variables if it.name not in first)
        return (*self.items, *self.design.variables, *later)

    @property
    def codes_taken_as_numbers(self) -> tuple[Variable, ...]:
        """The predictors with a slope whose few whole numbers may stand for categories."""
        found: dict[str, Variable] = {}
        for design in (self.design, self.waves.design):
            plain = {term.factors[0].expression for term in design.terms}
            found |= {it.name: it for it in design.variables if it.few_codes and it.name in plain}
        return tuple(found.values())

    def to_json(self) -> dict[str, Any]:
        """The codebook as plain dicts, lists, text and numbers."""
        content = {
            "items": [asdict(item) for item in self.items],
            "set_aside": [asdict(item) for item in self.set_aside],
            **_design_json(self.design),
            "id": self.id,
            "counts": self.counts,
            "layout": asdict(self.layout),
            "links": asdict(self.dependence),
            "survey": asdict(self.survey),
            "distribution": asdict(self.distribution),
            "known": asdict(self.known),
            "covariance": self.covariance,
            "tests": asdict(self.tests),
            "waves": _waves_json(self.waves),
            "growth": asdict(self.growth) if self.growth else None,
            "multilevel": asdict(self.multilevel) if self.multilevel else None,
        }
        return json.loads(json.dumps(content))

    @classmethod
    def from_json(cls, content: Any) -> "Codebook":
        """Rebuild a codebook from `to_json`'s form, refusing anything else."""
        try:
            items = tuple(map(_item, content["items"]))
            design = _design(content)
            variables = design.variables
            waves = _waves(content["waves"]) if content.get("waves") else Waves()
            names = [column.name for column in items] + [column.name for column in variables]
            _require(0 < len(items) <= MAX_ITEMS and len(set(names)) == len(names), "its names")
            covariance = content.get("covariance", UNCONSTRAINED_INDEPENDENCE)
            _require(covariance in COVARIANCES, "its covariances")
            return cls(
                items,
                tuple(map(_set_aside, content["set_aside"])),
                design,
                _optional(content["id"]),
                _optional(content["counts"]),
                _layout(content["layout"]) if "layout" in content else Layout(),
                _dependence(content["links"], items, variables, waves)
                if "links" in content
                else LocalDependence(),
                _survey(content["survey"]) if "survey" in content else SurveyDesign(),
                Distribution.from_json(content.get("distribution", _NO_DISTRIBUTION), design),
                _known(content["known"]) if "known" in content else KnownClasses(),
                covariance,
                _tests(content["tests"], items, variables)
                if "tests" in content
                else DiagnosticTests(),
                waves,
                _growth(content["growth"], items) if content.get("growth") else Growth(),
                _multilevel(content["multilevel"]) if content.get("multilevel") else Multilevel(),
            )
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"The saved description of the items and predictors is damaged "
                f"({printable(error)}). Use another copy of the file, or fit again."
            ) from None


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} are not valid")


def _text(value: object) -> str:
    _require(isinstance(value, str), "its texts")
    return str(value)


def _optional(value: object) -> str | None:
    return None if value is None else _text(value)


def _texts(values: Any) -> tuple[str, ...]:
    _require(isinstance(values, list), "its lists")
    return tuple(map(_text, values))


def _levels(texts: Any, codes: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    texts = _texts(texts)
    codes = _texts(codes)
    distinct = len(set(map(key, texts))) == len(texts) >= 2
    _require(distinct and len(codes) in (0, len(texts)), "its answers or categories")
    return texts, codes


def _bounds(values: Any) -> tuple[float, float]:
    low, high = map(float, values)
    _require(low <= high, "its bounds")
    return low, high


def _item(content: Any) -> Item:
    name = _text(content["name"])
    label = _text(content["label"])
    missing = _texts(content["missing"])
    type = _text(content.get("type", DEFAULT_TYPE))
    _require(type in ITEM_TYPES, "its types of item")
    if ITEM_TYPES[type].measured:
        _require(content["answers"] == content["codes"] == [], "its answers")
        real = _texts(content["real"])
        plausible = _bounds(content["plausible"])
        given = {part: content.get(part) for part in Limits._fields}
        limits = Limits(**{part: float(it) for part, it in given.items() if it is not None})
        _require(limits.step >= 0 and limits.thresholds[0] < limits.thresholds[1], "its limits")
        _require(limits == NO_LIMITS or ITEM_TYPES[type].has_limits, "its limits")
        return Item(name, label, (), (), missing, True, type, real, plausible).within(limits)
    answers, codes = _levels(content["answers"], content["codes"])
    _require(len(answers) <= MAX_ANSWERS, "its answers")
    # Format 1 did not record where an order came from, so only one that shows itself counts.
    ordered = content["ordered"] if "ordered" in content else is_scale(answers, codes)
    _require(isinstance(ordered, bool), "its answers")
    _require(ordered or len(answers) == 2 or not ITEM_TYPES[type].needs_order, "its answers")
    return Item(name, label, answers, codes, missing, ordered, type)


def _set_aside(content: Any) -> SetAside:
    name = _text(content["name"])
    reason = _text(content["reason"])
    answer = _optional(content.get("answer"))
    code = _optional(content.get("code"))
    return SetAside(name, reason, answer, code, _texts(content.get("scale", [])))


def _variable(content: Any) -> Variable:
    numeric = content["levels"] is None
    levels, codes = (None, ()) if numeric else _levels(content["levels"], content["codes"])
    name = _text(content["name"])
    label = _text(content["label"])
    missing = _texts(content["missing"])
    real = _texts(content["real"])
    plausible = None if content["plausible"] is None else _bounds(content["plausible"])
    few_codes = int(content.get("few_codes", 0))
    split_from = _optional(content.get("split_from"))
    return Variable(name, levels, label, codes, missing, real, plausible, few_codes, split_from)


def _layout(content: Any) -> Layout:
    def by_column(name: str) -> dict[str, tuple[str, ...]]:
        return {_text(column): _texts(texts) for column, texts in content[name].items()}

    header = content["header"]
    decimal = content["decimal"]
    _require(isinstance(header, bool | None) and decimal in (None, ".", ","), "its options")
    where = _optional(content["where"])
    ticks = _texts(content["ticks"])
    split, missing, real = map(by_column, ("split", "missing", "real"))
    wide = {_text(name): _text(template) for name, template in content.get("wide", {}).items()}
    return Layout(header, decimal, where, ticks, split, missing, real, wide)


def _dependence(
    content: Any, items: Sequence[Item], variables: Sequence[Variable], waves: Waves
) -> LocalDependence:
    dependence = LocalDependence(
        trait=bool(content["trait"]),
        pairs=tuple((int(first), int(second)) for first, second in content["pairs"]),
        direct=_optional(content["direct"]),
        outliers=bool(content["outliers"]),
        groups=_texts(content["groups"]),
        group_shares=tuple(map(float, content["group_shares"])),
        margins=tuple(tuple(map(float, shares)) for shares in content["margins"]),
        directions=tuple(map(int, content.get("directions", []))),
    )
    _require(len(dependence.directions) in (0, len(items)), "its loadings")
    _require({*dependence.directions} <= {1, -1}, "its loadings")
    levels = [len(item.answers) for item in items]
    coded = [at for at, count in enumerate(levels) if count]
    _require(all(at in coded for pair in dependence.pairs for at in pair), "its pairs")
    sizes = (joint_answers(levels, cluster) for cluster in dependence.clusters(coded))
    _require(max(sizes, default=0) <= MAX_JOINT_ANSWERS, "its pairs")
    is_waves = (dependence.direct, dependence.groups) == (waves.column, waves.names)
    _require(is_waves or dependence.direct in (None, *(it.name for it in variables)), "its groups")
    _require(
        len(dependence.group_shares) == max(len(dependence.groups), 1) <= MAX_GROUPS, "its groups"
    )
    margins = list(map(len, dependence.margins))
    _require(not dependence or margins == [levels[at] for at in coded], "its margins")
    return dependence


def _survey(content: Any) -> SurveyDesign:
    weights, strata, clusters = (_optional(content[option]) for option in OPTIONS)
    sizes = ("stratum_count", "unit_count", "degrees_of_freedom")
    stratum_count, unit_count, freedom = (int(content[name]) for name in sizes)
    effect = float(content["weighting_effect"])
    return SurveyDesign(weights, strata, clusters, stratum_count, unit_count, freedom, effect)


def _known(content: Any) -> KnownClasses:
    return KnownClasses(_optional(content["column"]), _texts(content["names"]))


def _tests(content: Any, items: Sequence[Item], variables: Sequence[Variable]) -> DiagnosticTests:
    tests = DiagnosticTests.from_json(content)
    is_binary = len(tests.positive) == len(items) and all(len(i.answers) == 2 for i in items)
    _require(not tests or (is_binary and {*tests.positive} <= {0, 1}), "its tests")
    _require(all(len(values) == len(variables) for values in tests.populations), "its populations")
    return tests


def _waves_json(waves: Waves) -> dict[str, Any] | None:
    if not waves:
        return None
    return {
        "names": waves.names,
        "column": waves.column,
        **_design_json(waves.design),
        "by_wave": waves.by_wave,
        "distribution": asdict(waves.distribution),
        "changing": waves.changing,
    }


def _waves(content: Any) -> Waves:
    names, design = _texts(content["names"]), _design(content)
    _require(2 <= len(set(names)) == len(names) <= MAX_WAVES, "its waves")
    column, changing = _text(content["column"]), _texts(content["changing"])
    waves = Waves(names, column, design, bool(content["by_wave"]), changing=changing)
    distribution = Distribution.from_json(content["distribution"], waves.imputation_design)
    return replace(waves, distribution=distribution)


def _growth(content: Any, items: Sequence[Item]) -> Growth:
    growth = Growth(
        _text(content["column"]),
        float(content["centre"]),
        float(content["scale"]),
        _bounds(content["span"]),
        tuple(map(float, content["schedule"])),
        int(content["distinct_times"]),
        _text(content["date_format"]),
        _texts(content["missing"]),
        _texts(content["changing"]),
        int(content["degree"]),
        _text(content["random"]),
        int(content["nodes"]),
    )
    _require(growth.scale > 0 and 1 <= growth.degree <= MAX_DEGREE, "its times")
    _require(growth.random in RANDOM_EFFECTS and len(items) <= MAX_CURVES, "its curves")
    _require(FEWEST_NODES <= growth.nodes <= MOST_NODES, "its curves")
    return growth


def _design_json(design: Design) -> dict[str, Any]:
    terms = [
        [{"name": f.name, "expression": f.expression, "reference": f.reference} for f in it.factors]
        for it in design.terms
    ]
    return {"variables": [asdict(variable) for variable in design.variables], "terms": terms}


def _design(content: Any) -> Design:
    terms = [tuple(map(_factor, term)) for term in content["terms"]]
    _require(all(0 < len(set(term)) == len(term) for term in terms), "its terms")
    return build_design(terms, tuple(map(_variable, content["variables"])))


def _factor(content: Any) -> Factor:
    expression = validated(content["expression"])
    _require(bool(columns_in(expression)), "its terms")
    return Factor(_text(content["name"]), expression, _optional(content["reference"]))


def _multilevel(content: Any) -> Multilevel:
    count, classes = int(content["count"]), int(content["classes"])
    _require(1 <= classes <= MAX_GROUP_CLASSES, "its groups")
    return Multilevel(
        str(content["column"]), count, classes, tuple(map(str, content["predictors"]))
    )
