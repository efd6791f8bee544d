"""Follows a line of a file through its edits."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from trainlint.findings import SourceLine
from trainlint.text import common_lines
from trainlint.workspace.files import Workspace


@dataclass(slots=True)
class TrackedLine:
    """A line's place in the last text that had it. A changed line is therefore found again after an undo."""

    place: SourceLine
    text: str

    def find(self, workspace: Workspace) -> SourceLine | None:
        """None where the line has changed, or its file is gone."""
        text = workspace.read_text(self.place.path)
        line = None if text is None else _unchanged_lines(self.text, text).get(self.place.line)
        if text is None or line is None:
            return None
        self.place, self.text = SourceLine(self.place.path, line), text
        return self.place


@lru_cache(maxsize=16)
def _unchanged_lines(old: str, new: str) -> dict[int, int]:
    """The new number of each line that has stayed. Both count from 1."""
    before, after = ([line.rstrip() for line in text.split("\n")] for text in (old, new))
    head, tail = common_lines(before, after)
    middle = SequenceMatcher(None, before[head : len(before) - tail], after[head : len(after) - tail])
    blocks = [(0, 0, head), (len(before) - tail, len(after) - tail, tail)]
    blocks += ((head + start, head + moved, size) for start, moved, size in middle.get_matching_blocks())
    return {start + n: moved + n for start, moved, size in blocks for n in range(1, size + 1)}
