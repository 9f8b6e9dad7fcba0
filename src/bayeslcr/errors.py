"""The errors and the warnings that users see."""


class InputError(ValueError):
    """A mistake in the data or the options. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A run ended before its chains agreed. Its numbers should not be reported."""


class NotConvergedError(Exception):
    """A command did its work, but on a fit that did not converge. The message is the verdict."""
