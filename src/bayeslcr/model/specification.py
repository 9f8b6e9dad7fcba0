"""What to fit and how long to run, checked before any work is done."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, get_args

from bayeslcr.data.growth import MAX_DEGREE
from bayeslcr.data.limits import MAX_CLASSES, MAX_STORED_DRAWS
from bayeslcr.data.multilevel import MAX_GROUP_CLASSES
from bayeslcr.data.options.names import entries
from bayeslcr.errors import InputError
from bayeslcr.model.options import (
    CovarianceName,
    Modelling,
    RandomName,
    SamplerName,
    Sampling,
    Select,
    TransitionsName,
)
from bayeslcr.model.priors import Priors

SELECTIONS = get_args(Select)
SAMPLERS = get_args(SamplerName)
MAX_CHAINS = 64


@dataclass(frozen=True, kw_only=True)
class Specification(Sampling, Modelling):
    """The options of :func:`bayeslcr.fit` that decide its draws.

    An inherited option is listed here only if its type is narrowed.

    ``chosen`` is no option: it is the number of classes that a run with ``"auto"`` chose by their
    gains, and then sampled as fixed. Nor is ``chose_two_steps``, which is what ``steps="auto"``
    did.
    """

    keep: tuple[str, ...] = ()
    seed: int = 1
    priors: Priors = field(default_factory=Priors)
    chosen: int | None = None
    chose_two_steps: bool = False

    def __post_init__(self) -> None:
        if self.classes not in ("auto", "dp"):
            self._whole("classes", 1, MAX_CLASSES, "'auto', 'dp' or ")
        if self.chosen is not None:
            self._whole("chosen", 1, MAX_CLASSES)
        named = {
            "select": SELECTIONS,
            "sampler": SAMPLERS,
            "covariance": get_args(CovarianceName),
            "transitions": get_args(TransitionsName),
            "random": get_args(RandomName),
        }
        for name, choices in named.items():
            if getattr(self, name) not in choices:
                listed = ", ".join(map(repr, choices))
                raise InputError(f"{name} is one of {listed}, not {getattr(self, name)!r}.")
        if isinstance(self.min_gain, bool) or not (
            isinstance(self.min_gain, Real) and 0 <= float(self.min_gain) <= 1
        ):
            raise InputError(f"min_gain is a number from 0 to 1, not {self.min_gain!r}.")
        object.__setattr__(self, "min_gain", float(self.min_gain))
        object.__setattr__(self, "keep", tuple(entries(self.keep)))
        if not isinstance(self.priors, Priors):
            raise InputError(f"priors is a bayeslcr.Priors, not {self.priors!r}.")
        if self.steps != "auto":
            self._whole("steps", 1, 2, "'auto' or ")
        if self.group_classes != "auto":
            self._whole("group_classes", 1, MAX_GROUP_CLASSES, "'auto' or ")
        self._whole("degree", 1, MAX_DEGREE)
        self._whole("chains", 1, MAX_CHAINS)
        self._whole("thin", 1, 10**6)
        self._whole("seed", 0, 2**128)
        for name, least in (("draws", 1), ("warmup", 0), ("max_sweeps", 10)):
            if getattr(self, name) is not None:
                self._whole(name, least, 10**12)
        if self.chains * (self.draws or 0) > MAX_STORED_DRAWS:
            raise InputError(
                f"{self.chains} chains of {self.draws:,} draws pass the limit of "
                f"{MAX_STORED_DRAWS:,} "
                "stored draws. Ask for fewer draws, and raise thin to run as long."
            )

    def _whole(self, name: str, least: int, most: int, others: str = "") -> None:
        value: Any = getattr(self, name)
        if (
            isinstance(value, bool)
            or not (isinstance(getattr(self, name), Real) and value % 1 == 0)
            or not least <= int(value) <= most
        ):
            span = f"from {least} to {most:,}" if most <= 10**6 else f"of at least {least}"
            raise InputError(f"{name} is {others}a whole number {span}, not {value!r}.")
        object.__setattr__(self, name, int(value))

    @property
    def fixed(self) -> bool:
        """Whether the chains hold one number of classes, whether given or chosen."""
        return isinstance(self.classes, int) or self.chosen is not None

    @property
    def infers_number(self) -> bool:
        """Whether the posterior of the number of classes was asked for, whatever the data."""
        return not self.fixed and (self.classes == "dp" or self.min_gain == 0)

    @property
    def most_classes(self) -> int:
        """The largest number of classes that a chain may hold."""
        if isinstance(self.classes, int):
            return self.classes
        if self.chosen is not None:
            return self.chosen
        return MAX_CLASSES if self.classes == "dp" else self.priors.max_classes

    @property
    def two_steps(self) -> bool:
        """Whether any predictors are regressed on classes that the answers alone have given."""
        return self.steps == 2 or self.chose_two_steps

    @property
    def selects_items(self) -> bool:
        return self.select in ("both", "items")

    @property
    def selects_predictors(self) -> bool:
        return self.select in ("both", "predictors")

    def options(self) -> dict[str, Any]:
        """What the user set, as plain values."""
        settled = ("chosen", "chose_two_steps")
        return {name: value for name, value in self.to_json().items() if name not in settled}

    def to_json(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return values | {"priors": self.priors.to_json()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Specification":
        values = dict(values)
        return cls(priors=Priors(**values.pop("priors")), **values)
