"""A run keeps the benchmark under which it was first published, until the admin rates it again."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from accounting.apel.fields import Job
from accounting.store.database import execute_among
from gridmodel.site.accounting import Benchmark

# By benchmark type and value, the ids of runs. Both are None for the runs that have no benchmark.
Ratings = dict[tuple[str | None, float | None], list[int]]

_KEEP = "UPDATE runs SET benchmark_type = ?, benchmark_value = ? WHERE id IN"


def changed_ratings(jobs: Iterable[Job], rate: Callable[[Job], Benchmark | None]) -> Ratings:
    """The ratings that are not those which the jobs have."""
    ratings: Ratings = defaultdict(list)
    for job in jobs:
        benchmark = rate(job)
        rating = (benchmark.type, benchmark.value) if benchmark else (None, None)
        if rating != (job.benchmark_type, job.benchmark_value):
            ratings[rating].append(job.run)
    return ratings


def keep_ratings(connection: Connection, ratings: Ratings) -> None:
    for rating, ids in ratings.items():
        execute_among(connection, _KEEP, rating, ids)
