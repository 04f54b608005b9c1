"""Queue states as GLUE 1.3 entries."""

from importlib.metadata import version

from gridmodel.cluster import BatchState
from gridmodel.site import GATEKEEPER_PORT, Site
from infoprovider.queues import Queue
from infoprovider.state import QueueState
from templates.ldif import Entry, Value, child_dn

BASE = "mds-vo-name=resource,o=grid"
BDII_PORT = 2170

# GLUE has words for neither, so these numbers are the custom.
UNLIMITED = 2147483647
UNKNOWN_LIMIT = 999999999

_CE_CLASSES = [
    "GlueCETop",
    "GlueCE",
    "GlueCEAccessControlBase",
    "GlueCEInfo",
    "GlueCEPolicy",
    "GlueCEState",
    "GlueInformationService",
    "GlueKey",
    "GlueSchemaVersion",
]


def ce_entry(site: Site, lrms: str, state: QueueState) -> Entry:
    name = _ascii(state.queue.name)
    ce_id = site.ce_id(lrms, name)
    return Entry(
        child_dn(BASE, "GlueCEUniqueID", ce_id),
        {
            "objectClass": _CE_CLASSES,
            "GlueCEUniqueID": ce_id,
            "GlueCEName": name,
            "GlueCEHostingCluster": site.host,
            "GlueCEImplementationName": "gridce",
            "GlueCEImplementationVersion": version("gridce"),
            "GlueCEAccessControlBaseRule": f"VO:{site.local_vo}",
            "GlueCEInfoHostName": site.host,
            "GlueCEInfoGatekeeperPort": GATEKEEPER_PORT,
            "GlueCEInfoJobManager": lrms,
            "GlueCEInfoContactString": site.contact(lrms),
            "GlueCEInfoLRMSType": lrms,
            "GlueCEInfoTotalCPUs": state.queue.total_slots,
            **_state_attributes(state),
            **_policy_attributes(state.queue),
            "GlueForeignKey": f"GlueClusterUniqueID={site.host}",
            "GlueInformationServiceURL": f"ldap://{site.host}:{BDII_PORT}/{BASE}",
            "GlueSchemaVersionMajor": 1,
            "GlueSchemaVersionMinor": 3,
        },
    )


def _state_attributes(state: QueueState) -> dict[str, Value]:
    running, total = state.tally.jobs[BatchState.RUNNING], state.tally.jobs.total()
    return {
        "GlueCEStateStatus": state.status.capitalize(),
        "GlueCEStateRunningJobs": running,
        # In 1.3 every job that is not running is waiting.
        "GlueCEStateWaitingJobs": total - running,
        "GlueCEStateTotalJobs": total,
        "GlueCEStateFreeJobSlots": state.queue.free_slots,
        "GlueCEStateFreeCPUs": state.queue.free_slots,
        "GlueCEStateEstimatedResponseTime": _int32(state.response.estimated),
        "GlueCEStateWorstResponseTime": _int32(state.response.worst),
    }


def _policy_attributes(queue: Queue) -> dict[str, Value]:
    return {
        "GlueCEPolicyMaxWallClockTime": _minutes(queue.wall.lowest),
        "GlueCEPolicyMaxObtainableWallClockTime": _minutes(queue.wall.highest),
        "GlueCEPolicyMaxCPUTime": _minutes(queue.cpu.lowest),
        "GlueCEPolicyMaxObtainableCPUTime": _minutes(queue.cpu.highest),
        "GlueCEPolicyAssignedJobSlots": queue.total_slots,
        "GlueCEPolicyMaxRunningJobs": UNKNOWN_LIMIT,
        "GlueCEPolicyMaxWaitingJobs": UNKNOWN_LIMIT,
        "GlueCEPolicyMaxTotalJobs": UNKNOWN_LIMIT,
        "GlueCEPolicyMaxSlotsPerJob": UNKNOWN_LIMIT,
    }


def _minutes(seconds: int | None) -> int:
    """Rounded down, so as to promise no more than a job gets, but not to 0, which reads as none."""
    return _int32(None if seconds is None else max(seconds // 60, 1))


def _int32(number: int | None) -> int:
    return UNLIMITED if number is None else min(number, UNLIMITED)


def _ascii(text: str) -> str:
    """slapd drops a whole 1.3 entry for one character that is not ASCII."""
    return text.encode("ascii", "backslashreplace").decode()
