"""Which addresses the CE connects to for a job. What only the CE itself can reach is closed."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from gridmodel.errors import Refused, TryLater

LOOPBACK, LINK_LOCAL, METADATA = "a loopback", "a link-local", "a cloud's metadata"

_KINDS = {
    # A connection to the unspecified address reaches this host.
    LOOPBACK: ("127.0.0.0/8", "0.0.0.0/8", "::1", "::"),
    LINK_LOCAL: ("169.254.0.0/16", "fe80::/10"),
    # Amazon's, Google's and Alibaba's, which unlike the usual one are not link-local.
    METADATA: ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200"),
}
_NETWORKS = {ip_network(each): kind for kind, networks in _KINDS.items() for each in networks}
# These end with an IPv4 address: mapped, compatible, translated, and NAT64.
_CARRIERS = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96")))


def closed_kind(address: str, allow_loopback: bool) -> str | None:
    """What kind of address it is, if jobs may not reach it."""
    kinds = (
        kind
        for meaning in _meanings(ip_address(address))
        for network, kind in _NETWORKS.items()
        if meaning in network
    )
    kind = next(kinds, None)
    return None if kind == LOOPBACK and allow_loopback else kind


async def open_addresses(host: str, allow_loopback: bool) -> list[str]:
    """Those of the host that a job may reach. Connect to these, for the name's may change."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        raise TryLater(f"cannot look up {host}: {error.strerror}") from None
    except UnicodeError:
        raise Refused(f"{host} is not a host's name") from None
    kinds = {str(each[4][0]): closed_kind(str(each[4][0]), allow_loopback) for each in found}
    if addresses := [address for address, kind in kinds.items() if not kind]:
        return addresses
    kind = next(iter(kinds.values()))
    remedy = "use an address that other hosts can reach"
    if kind == LOOPBACK:
        remedy += ", or ask the site's admins for jobs.allow_loopback"
    raise Refused(f"{host} is {kind} address, which this CE keeps jobs from", remedy=remedy)


def _meanings(address: IPv4Address | IPv6Address) -> list[IPv4Address | IPv6Address]:
    if any(address in each for each in _CARRIERS):
        return [address, IPv4Address(address.packed[-4:])]
    return [address]
