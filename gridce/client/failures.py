"""The client's own errors, and a CE's refusals as errors."""

from gridmodel.caller import NotAllowed, NotAuthenticated
from gridmodel.errors import BadInput, Conflict, GridceError, NotFound, TryLater
from gridmodel.text import printable


class Unreachable(TryLater):
    """The CE is down, or the connection to it was lost."""


class ConnectionLost(Unreachable):
    """The CE may have had the request."""


class WaitTimedOut(TryLater):
    """A job had not ended in the time allowed. It goes on."""


class DryRun(GridceError):
    """The description asked only to be checked, and is in order. There is no job."""

    exit_status = 0


class PastTheEnd(BadInput):
    """A file has nothing at the offset that was asked for."""


_BY_STATUS: dict[int, type[GridceError]] = {
    400: BadInput,
    401: NotAuthenticated,
    403: NotAllowed,
    404: NotFound,
    408: TryLater,
    409: Conflict,
    413: BadInput,
    416: PastTheEnd,
    429: TryLater,
    502: TryLater,
    503: TryLater,
    504: TryLater,
}


def refusal(status: int, message: str) -> GridceError:
    return _BY_STATUS.get(status, GridceError)(printable(message))
