"""The `accounting` section: how finished jobs are reported to APEL."""

from gridmodel.jobspec import Frozen


class AccountingSettings(Frozen):
    pass
