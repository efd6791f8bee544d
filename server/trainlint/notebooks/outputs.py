"""What is kept of a cell's outputs: its error, and the end of what a program that it started has printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

from trainlint.notebooks.magics import program_lines

MAX_CHARACTERS = 500_000


@dataclass(frozen=True, slots=True)
class Output:
    """The output of one cell. `source` is the cell's text when the output was made."""

    source: str
    error: str = ""  # the exception's name
    traceback: str = ""
    printed: str = ""
    later_cell_ran: bool = False  # in a saved notebook: another cell has a higher `execution_count`


def output_of(source: str, outputs: object, later_cell_ran: bool = False) -> Output:
    """Reads a cell's outputs in nbformat 3 or 4. Malformed entries are skipped."""
    entries = [entry for entry in outputs if isinstance(entry, dict)] if isinstance(outputs, list) else []
    streams = (entry.get("text") for entry in entries if entry.get("output_type") == "stream")
    printed = "".join(text_of(text) or "" for text in streams) if program_lines(source) else ""
    error: dict[str, object] = next(
        (entry for entry in reversed(entries) if entry.get("output_type") in ("error", "pyerr")), {}
    )
    name = text_of(error.get("ename")) or ""
    traceback = text_of(error.get("traceback"), "\n") or (name and f"{name}: {text_of(error.get('evalue')) or ''}")
    return Output(source, name, traceback[:MAX_CHARACTERS], printed[-MAX_CHARACTERS:], later_cell_ran)


def text_of(value: object, separator: str = "") -> str | None:
    """nbformat gives a text whole, or as a list of its pieces."""
    if isinstance(value, list) and all(map(isinstance, value, repeat(str))):
        return separator.join(value)
    return value if isinstance(value, str) else None


def current_outputs(outputs: Sequence[Output], sources: Sequence[str]) -> Iterator[tuple[int, Output]]:
    """Yields each output with an error or printed text whose cell is unchanged, with the index of that cell."""
    waiting: dict[str, list[Output]] = {}
    for output in reversed(outputs):
        waiting.setdefault(output.source, []).append(output)
    for index, source in enumerate(sources):
        if source and waiting.get(source):
            output = waiting[source].pop()
            if output.traceback or output.printed:
                yield index, output
