"""The requests that not every batch system can honour, and how to spot each in a job."""

from collections.abc import Callable, Set
from enum import StrEnum

from gridmodel.causes import Cause
from gridmodel.errors import Refused
from gridmodel.jobspec import JobSpec, JobType


class Feature(StrEnum):
    PROJECT = "a project"
    MIN_MEMORY = "a minimum of memory"
    SEVERAL_HOSTS = "more than one host"
    MPI = "job type mpi"


_ASKS_FOR: dict[Feature, Callable[[JobSpec], object]] = {
    Feature.PROJECT: lambda spec: spec.project,
    Feature.MIN_MEMORY: lambda spec: spec.min_memory_bytes,
    Feature.SEVERAL_HOSTS: lambda spec: (spec.host_count or 1) > 1,
    Feature.MPI: lambda spec: spec.job_type is JobType.MPI,
}


def refuse_unsupported(spec: JobSpec, supported: Set[Feature], title: str) -> None:
    lacking = [each for each, asks in _ASKS_FOR.items() if each not in supported and asks(spec)]
    if lacking:
        raise Refused(
            f"the job asks for {' and '.join(lacking)}, which the {title} back end does not offer",
            cause=Cause.UNSUPPORTED,
        )
