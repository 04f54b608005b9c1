"""The installed back ends, found through the `gridce.backends` entry points."""

from functools import cache
from importlib.metadata import entry_points

from gridmodel.errors import BadConfiguration
from lrms.backend import AnyBackend


@cache
def backend_class(lrms: str) -> type[AnyBackend]:
    installed = entry_points(group="gridce.backends")
    if lrms not in installed.names:
        raise BadConfiguration(
            f"there is no back end for {lrms!r}",
            remedy=f"choose one of {', '.join(sorted(installed.names))}",
        )
    found: type[AnyBackend] = installed[lrms].load()
    return found


def installed_backends() -> list[type[AnyBackend]]:
    return [backend_class(name) for name in entry_points(group="gridce.backends").names]
