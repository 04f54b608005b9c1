"""The `info` section: what is published about the queues."""

from gridmodel.jobspec import Frozen


class InfoSettings(Frozen):
    pass
