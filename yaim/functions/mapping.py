"""Whose attributes the site believes, and which accounts they are given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from gridmodel.fqan import FQAN
from yaim.functions.places import fqan_mapfile
from yaim.host import Host
from yaim.reading.siteinfo import SiteInfo
from yaim.wishes import Directory, Edit, EmptyFile, File, Wish, our_lines

_VOMSES = Path("/etc/vomses")


def config_gridmapdir(site: SiteInfo, host: Host) -> Iterator[Wish]:
    """Offer the pool accounts for lease."""
    directory = site.variables.required_path("GRIDMAPDIR")
    pools = (pool for pool in site.pools.by_flag.values() if pool.is_leased)
    entries = (EmptyFile(directory / user.login) for pool in pools for user in pool.users)
    if site.variables.flag("CONFIG_GRIDMAPDIR", True):
        yield Directory(directory)
        yield from entries
    else:
        # Unless they are wished for, those that an earlier run made are removed.
        yield from (entry for entry in entries if host.exists(entry.path))


def config_vomsmap(site: SiteInfo, host: Host) -> Iterator[Wish]:
    """Map the FQANs of groups.conf to accounts and groups."""
    mappings = site.pools.mappings
    accounts = _map_lines((role.fqan, pool.target) for role, pool in mappings)
    groups = _map_lines(
        (role.fqan, role.group.name if role.group else pool.primary_groups[0])
        for role, pool in mappings
    )
    wishes: dict[str, File | Edit] = {
        "GRIDMAPFILE": our_lines(site.variables.required_path("GRIDMAPFILE"), accounts),
        "GROUPMAPFILE": File(site.variables.required_path("GROUPMAPFILE"), groups),
    }
    yield File(fqan_mapfile(site), accounts)
    taken = {fqan_mapfile(site)}
    for variable, wish in wishes.items():
        if wish.path in taken:
            site.variables.fault(variable, f"{wish.path} is another map file", "name its own")
        elif host.path(wish.path).is_dir():
            site.variables.fault(variable, f"{wish.path} is a directory", "name a file")
        else:
            yield wish
        taken.add(wish.path)


def config_vomsdir(site: SiteInfo, host: Host) -> Iterator[Wish]:
    """Say which servers may sign for each VO."""
    directory = site.variables.required_path("X509_VOMS_DIR")
    chains: defaultdict[Path, list[str]] = defaultdict(list)
    for server in site.voms_servers:
        chains[directory / server.vo / f"{server.host}.lsc"].append(
            f"{server.dn}\n{server.ca_dn}\n"
        )
    for path, each in chains.items():
        yield File(path, "------ NEXT CHAIN ------\n".join(each))


def config_vomses(site: SiteInfo, host: Host) -> Iterator[Wish]:
    """Tell VOMS clients where each VO's servers are."""
    lines = {
        f"{each.vo}-{each.host}": (
            f'"{each.alias}" "{each.host}" "{each.port}" "{each.dn}" "{each.vo}"\n'
        )
        for each in site.voms_servers
    }
    if host.path(_VOMSES).is_file():
        yield our_lines(_VOMSES, "".join(lines.values()))
    else:
        yield from (File(_VOMSES / name, line) for name, line in lines.items())


def _map_lines(mappings: Iterable[tuple[FQAN, str]]) -> str:
    return "".join(
        f'"{spelling}" {target}\n'
        for fqan, target in mappings
        for spelling in (fqan.long, fqan.short)
    )
