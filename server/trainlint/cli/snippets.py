"""One line of a file as a terminal shows it, with the place of the carets beneath."""

from typing import NamedTuple

from trainlint.cli.terminal import width
from trainlint.wording import colourless, printable

MAX_CHARACTERS = 160
_LEAD = 40


class Snippet(NamedTuple):
    text: str
    indent: int
    carets: int


def snippet(line: str, start: int, end: int | None, *, in_log: bool = False, cut_before: bool = False) -> Snippet:
    """Mark `line[start:end]`. A long line is cut to the part around the mark."""
    line = line.rstrip("\r")
    before, marked, after = line[:start], line[start:end], "" if end is None else line[end:]
    # Keep only the part between carriage returns: a progress bar has overwritten the rest.
    if "\r" in before:
        before, cut_before = before.rpartition("\r")[2], False
    marked, ended, _ = marked.partition("\r")
    after = "" if ended else after.partition("\r")[0]
    if in_log:
        before, marked, after = map(colourless, (before, marked, after))
    if len(before) + len(marked) > MAX_CHARACTERS and len(before) > _LEAD:
        before, cut_before = before[-_LEAD:], True
    room = MAX_CHARACTERS - len(before)
    if len(marked) + len(after) > room:
        marked, after = marked[:room], after[: max(room - len(marked), 0)] + "..."
    before, marked, after = visible("..." * cut_before + before), visible(marked), visible(after)
    return Snippet((before + marked + after).rstrip(), width(before), max(width(marked.rstrip()), 1))


def visible(text: str) -> str:
    return printable(text).replace("\t", "    ")
