"""The one error that users are meant to see."""


class InputError(Exception):
    """Something that the user can put right.

    The message is one line: which file or setting, what is wrong, and what to do. The command
    line prints it and exits with status 1; any other exception is a bug in rgkeras.
    """
