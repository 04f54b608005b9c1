"""The `gridce` command. It imports a subcommand only to run it, so that help is instant."""

import sys
from importlib import import_module
from typing import Any

import click

from gridmodel.errors import GridceError
from gridmodel.text import printable

INTERRUPTED = 130

# Each command's module in this package, and its line in the help.
COMMANDS = {
    "run": ("run", "Run one job to its end, with no service."),
    "translate": ("translate", "Print a job's wrapper script, or its JobSpec."),
    "rsl": ("rsl", "Print the evaluated tree of an RSL file as JSON."),
    "testgrid": ("testgrid", "Write a throw-away CA, credentials and configuration."),
    "serve": ("serve", "Run the CE."),
    "info": ("info", "Publish the state of the queues."),
    "account": ("account", "Join batch logs with grid records, report, and publish to APEL."),
}


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"gridce.cli.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GridceError as error:
            complain(str(error))
            sys.exit(error.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            sys.exit(GridceError.exit_status)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


def complain(message: str) -> None:
    click.echo(f"gridce: {printable(message)}", err=True)


@click.group("gridce", cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gridce", message="gridce %(version)s")
def main() -> None:
    """A grid computing element: the front door of a batch cluster."""
