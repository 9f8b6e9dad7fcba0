"""A Beta prior on a probability, given by its parameters or by a best guess and a bound."""

from collections.abc import Mapping, Sequence
from typing import Any

from scipy.optimize import brentq
from scipy.special import betainc

from bayeslcr.data.text import key, printable, quoted, tidy
from bayeslcr.errors import InputError

SURE = 0.95  # the prior probability on the best guess's side of the bound

_LEAST_SHAPE, _MOST_SHAPE = 0.1, 1e7
_FORMS = (
    "Give a Beta distribution's two parameters, as in {name}={{'stool': (21, 5)}} "
    "(--{name} stool=21,5), or a best guess and a bound of which you are 95% sure, as in "
    "{name}={{'stool': {{'mode': 0.9, 'above': 0.8}}}} (--{name} stool=mode:0.9,above:0.8)."
)

# The parameters (a, b); or the "mode", with a bound under the key "above" or "below".
BetaSetting = Sequence[float] | Mapping[str, float]


def shapes(setting: BetaSetting) -> tuple[float, float]:
    """Return the parameters (a, b) of a setting that has been checked.

    The Beta distributions with the mode m have a = 1 + n m and b = 1 + n (1 - m). For a best guess,
    n is that which leaves the probability `SURE` on the mode's side of the bound.
    """
    if not isinstance(setting, Mapping):
        return setting[0], setting[1]
    mode = setting["mode"]
    size = brentq(lambda n: _sureness(setting, n) - SURE, 0.0, _MOST_SHAPE)
    return 1 + size * mode, 1 + size * (1 - mode)


def _sureness(guess: Mapping[str, float], size: float) -> float:
    """The probability on the mode's side of the bound, where n is ``size``."""
    a, b = 1 + size * guess["mode"], 1 + size * (1 - guess["mode"])
    return betainc(a, b, guess["below"]) if "below" in guess else betainc(b, a, 1 - guess["above"])


def is_informative(setting: BetaSetting) -> bool:
    """Whether it weighs more than the uniform prior, for which a + b is 2."""
    return sum(shapes(setting)) > 2


def checked_by_test(name: str, given: Any) -> dict[str, BetaSetting] | None:
    """Check the priors on one measure, and return each as a tuple or a dict of numbers."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"A prior on {name} needs the test's name. {_FORMS.format(name=name)}")
    checked = {}
    for test, setting in (given or {}).items():
        try:
            checked[tidy(test)] = _checked(setting)
        except InputError as error:
            raise InputError(
                f"The prior on the {name} of {quoted(test)} is {printable(repr(setting))}. {error} "
                f"{_FORMS.format(name=name)}"
            ) from None
    return checked or None


def written(setting: BetaSetting) -> list[str]:
    """Write a setting as the values that a command takes."""
    if isinstance(setting, Mapping):
        return [f"{word}:{value!r}" for word, value in setting.items()]
    return list(map(repr, setting))


def _checked(setting: Any) -> BetaSetting:
    try:
        if not isinstance(setting, Mapping) and all(":" in str(part) for part in setting):
            setting = dict(part.split(":") for part in setting)  # It is as `written`.
        if isinstance(setting, Mapping):
            guess = {key(word): float(value) for word, value in setting.items()}
        else:
            a, b = map(float, () if isinstance(setting, str | set) else setting)
    except (TypeError, ValueError):
        raise InputError("That is not two numbers.") from None
    if isinstance(setting, Mapping):
        return _checked_guess(guess)
    if max(a, b) <= 1 and a != b:
        raise InputError("Those look like probabilities, and not like a Beta distribution's.")
    if not (_LEAST_SHAPE <= a <= _MOST_SHAPE and _LEAST_SHAPE <= b <= _MOST_SHAPE):
        raise InputError(f"Each parameter must be from {_LEAST_SHAPE:g} to {_MOST_SHAPE:,.0f}.")
    return a, b


def _checked_guess(guess: dict[str, float]) -> dict[str, float]:
    if guess.keys() not in ({"mode", "above"}, {"mode", "below"}):
        raise InputError("It needs 'mode', and either 'above' or 'below'.")
    if not all(0 <= value <= 1 for value in guess.values()):
        raise InputError("Both must be proportions from 0 to 1, and not percentages.")
    if not guess.get("above", -1) < guess["mode"] < guess.get("below", 2):
        side = "above" if "above" in guess else "below"
        raise InputError(f"The best guess must itself be {side} the bound.")
    if _sureness(guess, 0.0) >= SURE:
        raise InputError("A uniform prior is already that sure of so wide a bound.")
    if _sureness(guess, _MOST_SHAPE) <= SURE:
        raise InputError("The bound is too close to the best guess.")
    return guess
