"""The errors that a user can mend."""


class InputError(Exception):
    """Bad input. Its message is one line: the place, the cause and the way out."""


class VideoError(InputError):
    """One video cannot be read, which need not stop the others."""


class ServerError(InputError):
    """The model's server has failed, so no further video can be analysed."""
