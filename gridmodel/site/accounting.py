"""The `accounting` section: how finished jobs are reported to APEL."""

from typing import Annotated

from pydantic import AfterValidator, Field

from gridmodel.jobspec import Frozen
from gridmodel.site.values import Name

_BENCHMARKS = {"hepscore23": "HEPscore23", "hepspec": "HEPSPEC", "si2k": "Si2k"}
_OTHER_NAMES = {"hs23": "hepscore23", "hs06": "hepspec", "hepspec06": "hepspec"}


def _as_apel_spells_it(name: str) -> str:
    key = name.lower().replace("-", "")
    known = _BENCHMARKS.get(_OTHER_NAMES.get(key, key))
    if not known:
        raise ValueError(f"expected one of {', '.join(_BENCHMARKS.values())}")
    return known


class Benchmark(Frozen):
    """The power of one core."""

    type: Annotated[str, AfterValidator(_as_apel_spells_it)]
    # The range of the APEL server's column.
    value: float = Field(ge=0.001, lt=10_000_000)


class AccountingSettings(Frozen):
    benchmark: Benchmark | None = None
    # The batch server, if it is not the CE's own host.
    machine_name: Name | None = None
