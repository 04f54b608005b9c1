"""Slurm's way of writing some of an array's tasks."""

from collections.abc import Iterator


def task_numbers(text: str) -> Iterator[int]:
    """From such as `1-3,7,9-15:2%4`, where 2 is a step and 4 is how many may run at once."""
    for span in text.partition("%")[0].split(","):
        ends, _, step = span.partition(":")
        first, _, last = ends.partition("-")
        yield from range(int(first), int(last or first) + 1, int(step or 1))
