"""Where gridce lives on a configured host."""

import sysconfig
from pathlib import Path

from yaim.reading.siteinfo import SiteInfo

CONFIG = Path("/etc/gridce/gridce.yaml")
HOME = Path("/var/lib/gridce")
LOGS = Path("/var/log/gridce")
SERVICE_ACCOUNT = "gridce"


def program(site: SiteInfo, name: str = "gridce") -> Path:
    return (site.variables.path("GRIDCE_BIN_DIR") or Path(sysconfig.get_path("scripts"))) / name


def service_account(site: SiteInfo) -> str:
    return site.variables.name("GRIDCE_USER") or SERVICE_ACCOUNT


def fqan_mapfile(site: SiteInfo) -> Path:
    return site.variables.required_path("GRIDMAPFILE").with_name("voms-grid-mapfile")
