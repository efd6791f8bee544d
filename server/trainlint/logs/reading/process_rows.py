"""Splits the output of many processes into lines that can be compared without parsing.

The loops run inside the standard library, because parsing a line is about fifty times slower.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, count

from trainlint.logs.parsing.prefixes import prefix_of
from trainlint.logs.patterns import Regex

HEADER = "Traceback (most recent call last):"
_SLICE = 1 << 15  # characters that are split at a time; small enough for the processor's cache
_ADDRESS = Regex(r"0x[0-9a-f]++")
_SIGNIFICANT_NUMBER = Regex(r", line \d|(?:ignal|code|status)[ :=]{1,4}+-?\d|-- Process \d")
_RUNS = Regex(r"(\d++| ++)")


class ProcessRows:
    """For each line, the label of its process and its normalized text (`wordings`).

    If the lines have no rank labels, each traceback counts as one process.
    """

    def __init__(self, text: str, prefix: str | None) -> None:
        """`prefix` is the prefix of any one line with a rank label, or None if there are no labels."""
        self._label = None if prefix is None else _RankLabel(prefix)
        self.has_labels = prefix is not None
        self.labels: list[object] = []
        self.wordings: list[bytes] = []
        self._slices = list(_slices(text))
        self._firsts: list[int] = []  # the row that each slice starts with
        self._latest: tuple[int, list[str]] = (0, [])
        wording, is_header = _NormalizedLines().__getitem__, {HEADER, f"{HEADER}\r"}.__contains__
        known: dict[object, object] = {}  # one string for each label, to save memory
        for part in self._slices:
            self._firsts.append(len(self.labels))
            if self._label:
                pieces = self._label.pattern.split(f"\n{part}")
                labels, bodies = pieces[1::2], pieces[2::2]
                self.labels += map(known.setdefault, labels, labels)
            else:
                bodies = part.split("\n")
                self.labels += map(is_header, bodies)
            self.wordings += map(wording, bodies)
        if not self._label:
            self.labels = list(accumulate(self.labels))

    def __len__(self) -> int:
        return len(self.labels)

    def line(self, at: int) -> str:
        """The text of a row. This is fast if rows are requested in order."""
        first, lines = self._latest
        if not first <= at < first + len(lines):
            index = bisect_right(self._firsts, at) - 1
            self._latest = first, lines = self._firsts[index], self._slices[index].split("\n")
        return lines[at - first]

    def without_label(self, line: str) -> str:
        return self._label.pattern.sub("", f"\n{line}") if self._label else line

    def rank(self, at: int) -> int | None:
        return self._label.rank(str(self.labels[at])) if self._label else None


def labelled_prefix(text: str, end: int | None = None) -> str | None:
    """The text before the last traceback header on its line, if that text is a prefix with a rank."""
    at = text.rfind(HEADER, 0, end)
    before = text[text.rfind("\n", 0, at) + 1 : at] if at > 0 else ""
    prefix = prefix_of(before)
    return before if prefix.rank is not None and prefix.length == len(before) else None


class _RankLabel:
    """Extracts the process label from prefixes that differ from a sample prefix only in their numbers."""

    def __init__(self, prefix: str) -> None:
        pieces = _RUNS.re.split(prefix)
        stream = prefix_of(prefix).stream
        naming = [
            at
            for at, piece in enumerate(pieces)
            if piece.isdecimal()
            and prefix_of("".join([*pieces[:at], piece[:-1], "21"[piece[-1] == "2"], *pieces[at + 1 :]])).stream
            != stream
        ]
        parts = [
            r"[0-9]{1,12}+" if piece.isdecimal() else " *+" if piece.isspace() else re.escape(piece) for piece in pieces
        ]
        if prefix.endswith(" "):
            parts[-2] = " ?"
        first, last = naming[0], naming[-1] + 1
        self._before, self._after = "".join(pieces[:first]), "".join(pieces[last:])
        before, label, after = "".join(parts[:first]), "".join(parts[first:last]), "".join(parts[last:])
        self.pattern = re.compile(rf"\n(?: *+{before}({label}){after}|)")

    def rank(self, label: str) -> int | None:
        return int(label) if label.isdecimal() else prefix_of(self._before + label + self._after).rank


class _NormalizedLines(dict[str, bytes]):
    """A cache from a line to the same line without the numbers that may differ between ranks. Indentation is kept."""

    def __init__(self) -> None:
        self._serials = count()

    def __missing__(self, body: str) -> bytes:
        if "[rank" in body or "\r" in body[:-1]:
            # Another process wrote into this line, so it must not equal any other.
            return b"%b\n%d" % (body.encode(), next(self._serials))
        is_likely = ", line " in body or "ignal" in body or "code" in body or "status" in body or "-- Process" in body
        if is_likely and _SIGNIFICANT_NUMBER.re.search(body):
            wording = body.encode()
        else:
            plain = _ADDRESS.re.sub("", body) if "0x" in body else body
            wording = b"0" * body[:1].isdigit() + plain.encode().translate(None, b"0123456789")
        self[body] = wording
        return wording


def _slices(text: str) -> Iterator[str]:
    """Splits the text into slices of whole lines. The line end between two slices is dropped."""
    start = 0
    while (end := text.find("\n", start + _SLICE)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]
