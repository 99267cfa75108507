"""The one error that a user can mend."""


class InputError(Exception):
    """Bad input. Its message is one line: the place, the cause and the way out."""
