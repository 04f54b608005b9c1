"""All of `gridce check`'s tests, each made with the rights that the service would have."""

import os
from collections.abc import Iterator

from gridce.admin import batchchecks, draining, homechecks, identitychecks
from gridce.admin.health import service_faults
from gridce.admin.results import Result, failure
from gridce.installation import Installation
from gridce.service.preload import preload
from gridhost.accounts import Account, become, named_account, own_account
from gridmodel.errors import BadConfiguration, GridceError


def check_all(installation: Installation) -> Iterator[Result]:
    """As root, this gives up root's rights half way, as the service does."""
    as_root = os.geteuid() == 0
    yield from homechecks.configuration(installation.config, as_root)
    try:
        account = _service_account(installation) if as_root else own_account()
        yield Result("ok", "account", f"the service runs as {account.name}")
    except BadConfiguration as error:
        yield failure("account", error, "set service.account")
        account = own_account()
    yield from homechecks.home(installation.home, account)
    yield from identitychecks.host_credential(installation.site, as_root)
    yield from identitychecks.trust_and_maps(installation, account.name if as_root else None)
    yield from _drains(installation)
    yield from _service(installation)
    if account.uid != os.geteuid():
        preload()
        os.chdir("/")
        become(account)
        yield from homechecks.reach(installation, account)
    for name in installation.site.backends:
        yield from batchchecks.backend(installation, name)


def _service_account(installation: Installation) -> Account:
    name = installation.site.service.account
    try:
        account = named_account(name)
    except BadConfiguration as error:
        remedy = f"create it with `useradd --system {name}`, or set service.account"
        raise BadConfiguration(error.problem, remedy=remedy) from None
    if account.uid == 0:
        raise BadConfiguration("service.account must not be root", remedy="name another account")
    return account


def _drains(installation: Installation) -> Iterator[Result]:
    try:
        for drain in draining.listed(installation.home):
            remedy = f"`{draining.undoing(drain)}` ends that"
            yield Result("warning", "drain", draining.described(drain), remedy)
    except GridceError as error:
        yield failure("job store", error, "restore it from a backup")


def _service(installation: Installation) -> Iterator[Result]:
    try:
        faults = service_faults(installation.home)
    except GridceError as error:
        yield failure("service", error, "read its log, and restart it")
        return
    if faults is None:
        yield Result("warning", "service", "it is not running", "start `gridce serve`")
    elif not faults:
        yield Result("ok", "service", "it answers, and reports no fault")
    for fault in faults or ():
        yield Result("error", "service", fault, "its log says why")
