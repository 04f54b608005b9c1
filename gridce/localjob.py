"""A job of the person at the keyboard, who needs no grid identity."""

from collections.abc import Mapping
from pathlib import Path

from gridce.installation import Installation
from gridhost.accounts import own_account
from gridmodel.caller import LOCAL_PREFIX, Caller
from gridmodel.errors import BadInput
from gridmodel.jobspec import JobSpec
from gridmodel.site import Site
from jobmanager.engine.checks import check_job
from jobmanager.engine.placement import Placement, place
from jobmanager.languages.rsl.request import GramRequest, read_request
from jobmanager.languages.rsl.variables import standard_variables
from jobmanager.languages.source import JobSource


def local_caller(site: Site) -> Caller:
    account = own_account()
    return Caller(
        owner=f"{LOCAL_PREFIX}{account.uid}",
        dn=f"/O=local/CN={account.name}",
        vo=site.local_vo,
        account=account.name,
        is_admin=True,  # of the engine that the command itself runs
    )


def read_local_job(
    source: JobSource, defined: Mapping[str, str], site: Site, job_id: int = 0
) -> GramRequest:
    """The request, with its relative paths starting at the current directory."""
    account = own_account()
    standard = standard_variables(
        home=str(account.home),
        logname=account.name,
        job_id=job_id,
        dn=local_caller(site).dn,
        contact=f"gridce://{site.host}/{job_id}/",
    )
    request = read_request(source, {**standard, **defined})
    return request._replace(spec=request.spec.model_copy(update={"origin": _current_directory()}))


def place_local_job(installation: Installation, spec: JobSpec) -> Placement:
    """Where the job would run, or the error that the engine would refuse it with."""
    site = installation.site
    placed = place(site, spec, local_caller(site), installation.chosen_backend)
    check_job(site, placed, installation.backend(placed.backend))
    return placed


def _current_directory() -> str:
    try:
        return bytes(Path.cwd()).decode()
    except FileNotFoundError:
        raise BadInput("the current directory has been deleted") from None
    except UnicodeDecodeError:
        raise BadInput("the name of the current directory is not UTF-8") from None
