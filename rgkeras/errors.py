"""The errors that users are meant to see."""

import errno
from collections.abc import Collection
from pathlib import Path

_ABSENT = {errno.ENOENT, errno.ENOTDIR}
# Trying again would not mend these. For damage, libraries raise `OSError` with no number.
_OF_THE_FILE = {
    *(None, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG),
    *(errno.EINVAL, errno.EOVERFLOW),
}


class InputError(ValueError):
    """Something that the user can put right.

    The message is one line: which file or setting, what is wrong, and what to do. The command
    line prints it and exits with status 1, as it does for an `OSError`; any other exception is a
    bug in rgkeras. It names options as they are typed; see `rgkeras.wording`.
    """


class MachineError(OSError):
    """A fault such as a full disk. It says nothing of any image, so it stops the command."""


def stop_if_machine_fault(problem: Exception, name: object, seen: Collection[Path] = ()) -> None:
    """Raise `MachineError`, unless this failure to read is the fault of the file itself.

    Args:
        seen: Those of its files that were there when the command began.
    """
    fault: BaseException | None = problem
    while fault and not isinstance(fault, OSError):
        fault = fault.__cause__ or fault.__context__
    try:
        for path in seen:  # GDAL does not say why it failed.
            path.stat()
    except OSError as gone:
        fault = gone
    else:
        number = getattr(fault, "errno", None)
        if number in _OF_THE_FILE or (number in _ABSENT and not seen):
            return
    raise MachineError(
        f"{name} could not be read just now ({fault}); put that right, and repeat the command."
    ) from fault
