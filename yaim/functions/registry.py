"""Our functions, by name. Their docstrings are what `yaim -e` prints."""

from collections.abc import Callable, Iterator

from yaim.functions import (
    accounts,
    batch,
    configuration,
    environment,
    gridengine,
    mapping,
    services,
)
from yaim.host import Host
from yaim.reading.siteinfo import SiteInfo
from yaim.wishes import Wish

FUNCTIONS: dict[str, Callable[[SiteInfo, Host], Iterator[Wish]]] = {
    name: function
    for module in (accounts, batch, configuration, environment, gridengine, mapping, services)
    for name, function in vars(module).items()
    if name.startswith("config_")
}
