"""Groups of options that several commands share. They carry the names that Python uses."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from bayeslcr.errors import InputError

Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


def by_name(values: list[str] | None, option: str, form: str) -> dict[str, str] | None:
    """Parse a repeated option whose values are ``NAME=TEXT``."""
    from bayeslcr.data.options.shell import unescaped

    parsed: dict[str, str] = {}
    for value in values or ():
        name, _, text = (unescaped(part.strip()) for part in value.partition("="))
        if not name or not text or name in parsed:
            raise InputError(f"Give --{option} as {form}, with each name once, not {value!r}.")
        parsed[name] = text
    return parsed or None


_READING = Group("Reading the file", sort_key=1)


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class File:
    """How a file's rows and cells are read.

    Parameters
    ----------
    where
        The rows to use, such as "visit == 1 and site != 'pilot'". If repeated, all must hold.
    missing
        Further codes that mean no answer: 9 for all items, or age=999 for a column.
    real
        Codes that look like missing-value codes but are real, as for --missing.
    header
        Whether there is a row of names. Without one, the columns are v1, v2 and so on.
    decimal
        The decimal mark, "." or ",", for numbers such as 45.000 that don't show it.
    sheet
        The workbook's sheet.
    encoding
        The file's encoding, if it is not UTF-8, UTF-16 or cp1252.
    """

    where: Codes = None
    missing: Codes = None
    real: Codes = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str | None = None

    def arguments(self) -> dict[str, Any]:
        """The options that were given."""
        from bayeslcr.data.options.codes import by_column
        from bayeslcr.data.options.request import all_of
        from bayeslcr.data.options.shell import unescaped

        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name, value in given.items():
            if name == "where":
                given[name] = all_of(value)
            elif name in ("missing", "answers", "real"):
                given[name] = by_column(value)
            elif isinstance(value, str):
                given[name] = unescaped(value)
        return given


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Boxes(File):
    """How a file is read, and which of its columns are tick boxes or lists.

    Parameters
    ----------
    ticks
        Columns of tick boxes, in which a blank means no.
    split
        Columns with several answers in a cell. Each answer becomes a yes/no column.
    """

    ticks: list[str] | None = None
    split: list[str] | None = None


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading(Boxes):
    """How a file is read for a fit.

    Parameters
    ----------
    id
        A column of respondent ids.
    counts
        A column of whole-number frequencies.
    answers
        The answers in order: never,sometimes,always for all items, or COLUMN=... for one.
    categorical
        Numeric predictors or outcomes to treat as categories.
    types
        The items' models: ordinal for all items, or COLUMN=normal for one.
    """

    id: str | None = None
    counts: str | None = None
    answers: Codes = None
    categorical: list[str] | None = None
    types: list[str] | None = None


@Parameter(name="*", group=Group("Choosing the model", sort_key=0.5))
@dataclass(frozen=True, kw_only=True)
class Choosing:
    """How classes and predictors are chosen.

    Parameters
    ----------
    min_gain
        With "auto", the least that a further class must add, as a share of what the earlier ones
        added. 0 samples the exact posterior of the number, whatever the data.
    keep
        Predictors that are never selected out, such as confounders.
    """

    min_gain: float = 0.05
    keep: list[str] | None = None

    def arguments(self) -> dict[str, Any]:
        return asdict(self)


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
        Dirichlet prior on answers (1): a number, one for each answer, or ITEM=NUMBERS.
    share_concentration
        Dirichlet prior on class shares (1).
    item_inclusion
        Prior probability that an item is included (0.5).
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

    def arguments(self) -> dict[str, Any]:
        from bayeslcr.data.options.codes import by_column
        from bayeslcr.model.priors import Priors

        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name, value in given.items():
            if isinstance(value, list):
                named = {
                    key: own[0] if len(own) == 1 else own for key, own in by_column(value).items()
                }
                if "*" in named and len(named) > 1:
                    raise InputError(
                        f"Give --{name.replace('_', '-')} either for all or by name, not both."
                    )
                given[name] = named.get("*", named)
        return {"priors": (Priors.paper if given.pop("priors") == "paper" else Priors)(**given)}


@Parameter(name="*", group=Group("Sampling", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How long the chains run.

    Parameters
    ----------
    chains
        The number of chains.
    draws
        Draws to keep from each chain. By default it runs until converged.
    warmup
        Sweeps before any are kept.
    thin
        Keep one sweep in so many.
    max_sweeps
        Give up on converging after so many sweeps of each chain.
    sampler
        The step for coefficients: the fast default, or the paper's.
    seed
        The same seed gives the same result.
    """

    chains: int = 4
    draws: int | None = None
    warmup: int | None = None
    thin: int = 1
    max_sweeps: int | None = None
    sampler: Literal["auto", "polya-gamma"] = "auto"
    seed: int = 1

    def arguments(self) -> dict[str, Any]:
        return asdict(self)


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
