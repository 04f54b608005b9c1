"""One CE as a command finds it: its home, its configuration and its back ends."""

from pathlib import Path

from gridce.configuration import load_site
from gridce.homes import default_home
from gridhost.runner import LocalRunner, Runner
from gridmodel.site import Site
from gridmodel.site.backends import BackendSettings
from lrms.backend import AnyBackend
from lrms.registry import backend_class

SYSTEM_CONFIGURATION = Path("/etc/gridce/gridce.yaml")


class Installation:
    def __init__(self, home: Path | None, config: Path | None, lrms: str | None) -> None:
        self.home = (home or default_home()).absolute()
        usual = (self.home / "gridce.yaml", SYSTEM_CONFIGURATION)
        self.config = config or next((path for path in usual if path.exists()), None)
        self._lrms = lrms.lower() if lrms else None
        self.site = self.read_site()

    def read_site(self) -> Site:
        """The configuration as it is on disk now."""
        site = load_site(self.config) if self.config else Site()
        return _with_default_backend(site, self._lrms) if self._lrms else site

    @property
    def chosen_backend(self) -> str | None:
        """The back end that `--lrms` chose, if it was given."""
        return self.backend_name if self._lrms else None

    @property
    def backend_name(self) -> str:
        """The back end that `--lrms` chose, or else the first that is configured."""
        return next(iter(self.site.backends))

    def backend(self, name: str | None = None, runner: Runner | None = None) -> AnyBackend:
        name = name or self.backend_name
        settings = self.site.backends[name]
        state_directory = self.home / "backends" / name
        return backend_class(settings.lrms)(settings, runner or LocalRunner(), state_directory)


def _with_default_backend(site: Site, lrms: str) -> Site:
    """Put first the back end of that name or kind, adding a plain one if there is none."""
    name = site.backend_named(lrms) or lrms
    chosen = site.backends.get(name) or BackendSettings(lrms=backend_class(lrms).lrms)
    return site.model_copy(update={"backends": {name: chosen, **site.backends}})
