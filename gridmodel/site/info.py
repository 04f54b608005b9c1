"""The `info` section: what is published about the queues."""

from gridmodel.jobspec import Frozen
from gridmodel.site.values import Duration


class InfoSettings(Frozen):
    # Stands in for the wall-time limit of a queue that has none, in response times.
    assumed_wall_time: Duration = 7 * 86400
