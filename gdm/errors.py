"""Errors that the command line shows as one message, without a traceback."""


class InputError(ValueError):
    """A file, setting or argument from the user is wrong. The message names cause and place."""


class RunError(RuntimeError):
    """A cluster, server or store let a run down. The message says what to do next."""
