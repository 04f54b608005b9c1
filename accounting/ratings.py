"""A run keeps the benchmark under which it was first published, until the admin rates it again."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from accounting.apel.fields import Job
from accounting.store.database import execute_among
from gridmodel.site.accounting import Benchmark

# A benchmark's type and value. Both are None for a run that has no benchmark.
Rating = tuple[str | None, float | None]
# The ids of the runs that have each.
Ratings = dict[Rating, list[int]]
Rate = Callable[[Job], Benchmark | None]

_KEEP = "UPDATE runs SET benchmark_type = ?, benchmark_value = ? WHERE id IN"


def ratings_of(jobs: Iterable[Job], rate: Rate) -> Ratings:
    ratings: Ratings = defaultdict(list)
    for job in jobs:
        ratings[_rating(rate(job))].append(job.run)
    return ratings


def changed_ratings(jobs: Iterable[Job], rate: Rate) -> Ratings:
    """The ratings that are not those which the jobs have."""
    changed = (
        job for job in jobs if _rating(rate(job)) != (job.benchmark_type, job.benchmark_value)
    )
    return ratings_of(changed, rate)


def keep_ratings(connection: Connection, ratings: Ratings) -> None:
    for rating, ids in ratings.items():
        execute_among(connection, _KEEP, rating, ids)


def _rating(benchmark: Benchmark | None) -> Rating:
    return (benchmark.type, benchmark.value) if benchmark else (None, None)
