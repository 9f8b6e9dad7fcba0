"""The options that several commands share. They carry the names that Python uses."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import Field, asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from cyclopts import Group, Parameter

from bayeslcr.data.options import reading
from bayeslcr.data.options.codes import ALL_ITEMS, by_column
from bayeslcr.data.options.declaring import CODES, CONDITION, declared, form_of
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.errors import InputError
from bayeslcr.model import options as model

_DECLARED = declared(
    reading.Columns, reading.Reading, DependenceOptions, model.Modelling, model.Sampling
)
_OF_THE_MODEL = declared(model.Modelling, DependenceOptions)
_FILE = ("where", "missing", "real", "header", "decimal", "sheet", "encoding")
_READING = Group("Reading the file", sort_key=1)
_MODEL = Group("Choosing the model", sort_key=0.5)


def _parameter(option: Field[Any]) -> Parameter:
    form = form_of(option)
    return Parameter(
        help=f"{option.metadata['help']} {form.command_hint}".strip(),
        allow_leading_hyphen=form in (CODES, CONDITION),
    )


Data = Annotated[Path, _parameter(_DECLARED["data"])]
Items = Annotated[list[str], _parameter(_DECLARED["items"])]
Predictors = Annotated[list[str] | None, _parameter(_DECLARED["predictors"])]
Outcomes = Annotated[list[str] | None, _parameter(_DECLARED["outcomes"])]
Survival = Annotated[list[str] | None, _parameter(_DECLARED["survival"])]
AdjustFor = Annotated[list[str] | None, _parameter(_DECLARED["adjust_for"])]
Subscales = Annotated[list[str] | None, _parameter(_DECLARED["subscales"])]
Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


class DeclaredArguments:
    """Declared options, as a command was given them."""

    def arguments(self) -> dict[str, Any]:
        """Return the options that have a value, in the form that Python takes."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: form_of(_DECLARED[name]).parse(value) for name, value in given.items()}


Arguments = TypeVar("Arguments", bound=type[DeclaredArguments])


def _offering(names: Collection[str], group: Group) -> Callable[[Arguments], Arguments]:
    """Give a class the declared options with these names, as a command takes them."""

    def fill(cls: Any) -> Any:
        for name in names:
            option = _DECLARED[name]
            kind = form_of(option).command_type or option.type
            cls.__annotations__[name] = Annotated[kind, _parameter(option)]
            setattr(cls, name, option.default)
        return Parameter(name="*", group=group)(dataclass(frozen=True, kw_only=True)(cls))

    return fill


@_offering(_FILE, _READING)
class File(DeclaredArguments):
    """How a file's rows and cells are read."""


@_offering((*_FILE, "ticks", "split"), _READING)
class Boxes(DeclaredArguments):
    """How a file is read, and which of its columns are tick boxes or lists."""


@_offering(declared(reading.Reading), _READING)
class ReadingArguments(DeclaredArguments):
    """How a file is read for a fit."""


@_offering(_OF_THE_MODEL, _MODEL)
class ModelArguments(DeclaredArguments):
    """The model of one fit."""


@_offering([name for name in _OF_THE_MODEL if name not in ("classes", "select")], _MODEL)
class ComparisonArguments(DeclaredArguments):
    """The model of a comparison, which sets the classes and selects nothing."""


@_offering(declared(model.Sampling), Group("Sampling", sort_key=3))
class SamplingArguments(DeclaredArguments):
    """How the chains run."""


@Parameter(name="*", group=Group("Priors", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Prior:
    """The priors.

    Parameters
    ----------
    priors
        The default priors, or the paper's.
    coefficient_sd
        Prior sd of a coefficient: a number, or TERM=NUMBER. By default each term's is 0.4, 1 or
        2.5, as the data favour. The paper's is 10.
    coefficient_mean
        Prior mean of a coefficient (0): a number, or TERM=NUMBER.
    answer_concentration
        Dirichlet prior on answers: a number, one for each answer, or ITEM=NUMBERS. By default it
        is learned from the data. The paper's is 1.
    share_concentration
        Dirichlet prior on class shares: 2, or 1 with --answer-concentration or the paper's priors.
    item_inclusion
        Prior probability that an item is included: 0.5, or lower if few of many seem to matter.
    predictor_inclusion
        Prior probability that a predictor is included (0.5).
    max_classes
        The most classes that "auto" considers (30).
    concentration
        A fixed concentration for "dp". By default it is learned.
    concentration_shape
        Shape of its Gamma prior (2).
    concentration_rate
        Rate of its Gamma prior (4).
    sensitivity
        A Beta prior on a test's sensitivity: TEST=A,B. Or a best guess and a bound of which you
        are 95% sure: TEST=mode:0.9,above:0.8 or TEST=mode:0.2,below:0.45.
    specificity
        The same for its specificity.
    """

    priors: Literal["default", "paper"] = "default"
    coefficient_sd: Codes = None
    coefficient_mean: Codes = None
    answer_concentration: Codes = None
    share_concentration: float | None = None
    item_inclusion: float | None = None
    predictor_inclusion: float | None = None
    max_classes: int | None = None
    concentration: float | None = None
    concentration_shape: float | None = None
    concentration_rate: float | None = None
    sensitivity: Codes = None
    specificity: Codes = None

    def arguments(self) -> dict[str, Any]:
        from bayeslcr.model.priors import Priors

        given = {name: value for name, value in asdict(self).items() if value is not None}
        build = Priors.paper if given.pop("priors") == "paper" else Priors
        for name, value in given.items():
            if isinstance(value, list):
                given[name] = _for_all_or_by_name(name, value)
        return {"priors": build(**given)}


def _for_all_or_by_name(option: str, values: list[str]) -> Any:
    named = {
        name: numbers[0] if len(numbers) == 1 else numbers
        for name, numbers in by_column(values).items()
    }
    if ALL_ITEMS in named and len(named) > 1:
        raise InputError(f"Give --{option.replace('_', '-')} either for all or by name, not both.")
    return named.get(ALL_ITEMS, named)


@Parameter(name="*", group=Group("Running", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where the work is done.

    Parameters
    ----------
    scheduler
        The address of a Dask scheduler. The data is sent to its workers.
    progress
        Show a progress bar.
    """

    scheduler: str | None = None
    progress: bool = True

    @contextmanager
    def executor(self) -> Iterator[Executor | None]:
        if self.scheduler is None:
            yield None
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install distributed"
            ) from error
        try:
            client = Client(self.scheduler, timeout=5, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler}. Check the address, or leave out "
                "--scheduler."
            ) from error
        with client:
            yield client.get_executor(pure=False)


def arguments(*groups: DeclaredArguments | Prior) -> dict[str, Any]:
    """Return the options of all these groups, in the form that Python takes."""
    return {name: value for group in groups for name, value in group.arguments().items()}
