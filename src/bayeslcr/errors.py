"""The error that users see."""


class InputError(ValueError):
    """A mistake in the data or the options. The message names the cause and the remedy."""
