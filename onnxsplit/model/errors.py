"""The error for input that cannot be used at all."""


class InputError(ValueError):
    """A model, input file or dimension is unreadable or does not fit. The exit status is 2."""
