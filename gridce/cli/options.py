"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gridce.installation import Installation

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def pass_installation(command: Callable[..., None]) -> Callable[..., None]:
    """Add --home, --config and --lrms, and pass the command the Installation that they name."""

    @click.option(
        "--home",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        envvar="GRIDCE_HOME",
        show_envvar=True,
        help="Where all state is kept.",
    )
    @click.option(
        "--config",
        type=click.Path(path_type=Path),
        envvar="GRIDCE_CONFIG",
        show_envvar=True,
        help="The configuration, if not gridce.yaml in the home or in /etc/gridce.",
    )
    @click.option("--lrms", metavar="NAME", help="The batch system, if not the configured one.")
    @wraps(command)
    def with_installation(
        home: Path | None, config: Path | None, lrms: str | None, **others: Any
    ) -> None:
        command(Installation(home, config, lrms), **others)

    return with_installation
