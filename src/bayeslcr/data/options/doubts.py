"""Stop once, with all that can be read in two ways and one remedy for the lot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from bayeslcr.data.options.codes import in_python
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.text import printable
from bayeslcr.errors import InputError

T = TypeVar("T")

_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Doubt:
    """Something in the data that must not be guessed.

    Attributes
    ----------
    finding
        What was found, and where.
    remedy
        The likelier reading, as an option. None if only the user can tell what to do.
    otherwise
        How to say that the other reading is right. Of doubts with a like remedy, one says it.
    others
        The other readings that an option can give, for a form to offer beside the likelier one.
    """

    finding: str
    remedy: Remedy | None = None
    otherwise: str = ""
    others: tuple[Remedy, ...] = ()

    @property
    def choices(self) -> tuple[Remedy, ...]:
        """Every reading that an option can give, with any likelier one first."""
        return (self.remedy, *self.others) if self.remedy else self.others

    @property
    def option(self) -> str | None:
        """The name of the remedy's option, if there is a remedy."""
        return self.remedy.option if self.remedy else None


class Doubtful(InputError):
    """The data can be read in more than one way."""

    def __init__(self, doubts: Sequence[Doubt], request: Request | None = None) -> None:
        self.doubts, self.request = tuple(doubts), request or Request()
        super().__init__(_message(self.doubts, self.request))

    @property
    def findings(self) -> str:
        """The message without the options that would settle it."""
        return "\n".join(map(printable, _findings(self.doubts)))

    @property
    def settling(self) -> dict[str, Any]:
        """The options that the remedies change, each with its whole new value."""
        return _settling(self.doubts, self.request)

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


class Doubts:
    """Gathers what several checks raise, so that one column's fault doesn't hide the next."""

    def __init__(self) -> None:
        self.found: list[Doubt] = []

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found += _doubts_of(error)

    def stop(self) -> None:
        """Raise them, if there are any."""
        stop_at(self.found)


def stop_at(doubts: Sequence[Doubt]) -> None:
    """Raise these doubts, if there are any."""
    if doubts:
        raise Doubtful(list(dict.fromkeys(doubts)))


def _doubts_of(error: InputError) -> Sequence[Doubt]:
    return error.doubts if isinstance(error, Doubtful) else [Doubt(str(error))]


@dataclass(frozen=True)
class Trial(Generic[T]):
    """What came of reading with every remedy taken. `result` is None if that wasn't enough."""

    result: T | None
    request: Request
    doubts: tuple[Doubt, ...]


def try_remedies(
    read: Callable[[Request], T],
    request: Request,
    choose: Callable[[Doubt], Remedy | None] = lambda doubt: doubt.remedy,
) -> Trial[T]:
    """Read, take the remedies of whatever stops it, and read again, until nothing new turns up.

    One doubt can hide another, as a missing header hides all the columns. Reading again finds
    those too, and proves that the remedies work together. The remedy of a doubt is the one that
    ``choose`` gives for it, which by default is the likelier.
    """
    remedied: list[Doubt] = []
    latest: Sequence[Doubt] = []
    asked = request
    for _ in range(_MOST_ROUNDS):
        try:
            return Trial(read(request), request, tuple(remedied))
        except InputError as error:
            latest = [replace(doubt, remedy=choose(doubt)) for doubt in _doubts_of(error)]
        if request.where != asked.where:  # Such a fault may come only of the rows that are left.
            given = f"With where={request.where!r}: "
            latest = [d if d.remedy else replace(d, finding=given + d.finding) for d in latest]
        remedied += [doubt for doubt in latest if doubt.remedy]
        amended = request.amended(*_remedies(latest))
        if amended == request:
            break
        request = amended
    return Trial(None, request, tuple(dict.fromkeys([*remedied, *latest])))


def settled(read: Callable[[Request], T], request: Request) -> T:
    """Read as requested, or else raise every doubt at once."""
    trial = try_remedies(read, request)
    if trial.doubts or trial.result is None:
        raise Doubtful(trial.doubts, request)
    return trial.result


def _remedies(doubts: Iterable[Doubt]) -> list[Remedy]:
    return [doubt.remedy for doubt in doubts if doubt.remedy]


def _findings(doubts: Sequence[Doubt]) -> list[str]:
    lines = [doubt.finding for doubt in doubts]
    if len(doubts) > 1:
        lines = [f"{len(doubts):,} things need settling:", *(f"- {line}" for line in lines)]
    others: dict[str | None, str] = {}
    for doubt in doubts:
        if doubt.otherwise:
            others.setdefault(doubt.option, doubt.otherwise)
    return [*lines, *others.values()]


def _settling(doubts: Sequence[Doubt], request: Request) -> dict[str, Any]:
    whole = request.amended(*_remedies(doubts))
    return {remedy.option: getattr(whole, remedy.option) for remedy in _remedies(doubts)}


def _message(doubts: Sequence[Doubt], request: Request) -> str:
    lines = _findings(doubts)
    if remedies := _remedies(doubts):
        changed = _settling(doubts, request)
        # A command's options add up, but a condition and Python's arguments are given whole.
        added = Request(where=request.where if "where" in changed else None).amended(*remedies)
        purpose = "go on" if len(remedies) == len(doubts) else "settle what an option can"
        lines += [
            f"To {purpose}, add this to the command:",
            "  " + " ".join(added.command_words()),
            "or in Python, give:",
            "  " + ", ".join(in_python(name, value) for name, value in changed.items()),
        ]
    return "\n".join(map(printable, lines))
