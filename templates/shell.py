"""Shell scripts from templates, in which every value is quoted unless a filter says otherwise."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gridmodel.errors import Refused
from gridmodel.jobspec import SCRATCH_DIRECTORY
from gridmodel.launch import SEE_EXIT_RECORD
from templates.units import clock_time, kilobytes, megabytes

_PLAIN_WORD = re.compile(r"[A-Za-z0-9_/.:@%+,-]+")
_DIRECTIVE_VALUE = re.compile(r"[A-Za-z0-9_/.:@+=-]+")
_CONTROL_CHARACTERS = re.compile(r"(\n|[\x01-\x09\x0b-\x1f\x7f]+)")


class Quoted(str):
    """Text that is ready for its place in a script."""


def word(value: object) -> str:
    """Quote a value as one shell word, on one line.

    Batch systems look for directives on every line of a script, inside quotes too, so a line
    break becomes `$newline`, which the script must define.
    """
    text = str(value)
    if isinstance(value, Quoted) or _PLAIN_WORD.fullmatch(text):
        return text
    return "".join(_quoted(piece) for piece in _CONTROL_CHARACTERS.split(text) if piece) or "''"


def job_text(text: str, has_scratch: bool) -> Quoted:
    """Quote a value from a JobSpec, in which the script's `$scratch` may be called for."""
    pieces = text.split(SCRATCH_DIRECTORY) if has_scratch else [text]
    return Quoted('"$scratch"'.join(word(piece) if piece else "" for piece in pieces) or "''")


def explicit_path(path: str) -> str:
    """A path that no command can take for an option, or look up in CDPATH."""
    return path if path.startswith("/") else f"./{path}"


def directive(value: object) -> Quoted:
    """Pass a value into a batch directive. Those have no quoting, so odd values are refused."""
    text = str(value)
    if not _DIRECTIVE_VALUE.fullmatch(text):
        raise Refused(
            f"{text!r} cannot be written in a batch directive",
            remedy="use only letters, digits and _ / . : @ + = -",
        )
    return Quoted(text)


def render_script(template: str, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode(errors="surrogateescape")


def _quoted(piece: str) -> str:
    if piece == "\n":
        return '"$newline"'
    if _CONTROL_CHARACTERS.match(piece):
        return "\"$(printf '" + "".join(f"\\{ord(char):03o}" for char in piece) + "')\""
    return "'" + piece.replace("'", "'\\''") + "'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("templates", "wrapper"),
        undefined=StrictUndefined,
        finalize=word,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        # The usual "{#" occurs in shell.
        comment_start_string="{##",
    )
    environment.globals["SEE_EXIT_RECORD"] = SEE_EXIT_RECORD
    filters = (job_text, explicit_path, directive, clock_time, kilobytes, megabytes)
    environment.filters.update({each.__name__: each for each in filters})
    return environment
