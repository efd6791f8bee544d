"""Spots the traceback that rank after rank prints, so that only the first copy is parsed.

Copies may differ in their pids, addresses, GPU numbers and times, and their lines may be interleaved. The work for each
line is done by the standard library's loops: a line that is parsed costs fifty times as much.
"""

import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, groupby, pairwise
from operator import itemgetter

from trainlint.logs.events import NO_ECHO, Echo
from trainlint.logs.patterns import Lazy
from trainlint.logs.prefixes import prefix_of
from trainlint.logs.progress import BANNER, STEP
from trainlint.logs.scanning import Passage

FEWEST_COPIES = 16  # fewer are parsed one by one
MOST_BYTES, MOST_LINES = 10_000_000, 200_000  # that are compared at a time
_HEADER = "Traceback (most recent call last):"
_ADDRESS = Lazy(r"0x[0-9a-f]++")
_TELLING_WORDS = (", line ", "ignal", "code", "status", "-- Process")
_TELLING_NUMBER = Lazy(r", line \d|(?:ignal|code|status)[ :=]{1,4}+-?\d|-- Process \d")
_FRAME_PLACE = Lazy(r'", line \d++')
_RUNS = Lazy(r"(\d++| ++)")


class Echoes:
    """Holds passages back from a rank's traceback on, as its copy may end only with all the others."""

    def __init__(self) -> None:
        self._held: list[Passage] = []
        self._size = 0

    def add(self, passage: Passage) -> Iterator[tuple[Passage, Echo]]:
        is_full = bool(self._held) and (self._size > MOST_BYTES or passage.line - self._held[0].line > MOST_LINES)
        if is_full or passage.skipped or passage.column > 1:
            yield from self.finish()
        is_first = not self._held
        self._held.append(passage)
        self._size += sys.getsizeof(passage.text)
        if is_first and _label_of_last_header(passage.text) is None:
            yield from self.finish()

    def finish(self) -> Iterator[tuple[Passage, Echo]]:
        held, self._held, self._size = self._held, [], 0
        text = "".join([passage.text for passage in held])
        parts = None
        if text.count(_HEADER) >= FEWEST_COPIES and _repeats_a_frame(text):
            is_news = any(passage.is_news for passage in held)
            parts = _without_copies(held[0]._replace(text=text, is_news=is_news, error_lines=None, line_ends=None))
        yield from parts or [(passage, NO_ECHO) for passage in held]


def _repeats_a_frame(text: str) -> bool:
    """By three samples: a miss costs time only."""
    frames = (_FRAME_PLACE.re.search(text, len(text) * quarter // 4) for quarter in (2, 1, 3))
    return any(text.count(text[max(0, at.start() - 8) : at.end()]) >= FEWEST_COPIES for at in frames if at)


def _label_of_last_header(text: str) -> str | None:
    """All that stands before it in its line, if that names a rank."""
    at = text.rfind(_HEADER)
    label = text[text.rfind("\n", 0, at) + 1 : at] if at > 0 else ""
    prefix = prefix_of(label)
    return label if prefix.rank is not None and prefix.length == len(label) else None


class _Wordings(dict[str, object]):
    """What is left of a line when all is taken away that may differ between copies."""

    def __missing__(self, body: str) -> object:
        if "[rank" in body or "\r" in body[:-1]:
            return object()  # another process wrote into it, so it is like no other
        if any(map(body.__contains__, _TELLING_WORDS)) and _TELLING_NUMBER.re.search(body):
            wording = self[body] = body.encode()
        else:
            plain = _ADDRESS.re.sub("", body) if "0x" in body else body
            wording = self[body] = plain.encode().translate(None, b"0123456789")
        return wording


class _Rows:
    """The lines of a text, each as the label of its process and the rest. Without labels a traceback is a process."""

    def __init__(self, text: str) -> None:
        self.whole = text.split("\n")
        # The last traceback is often the launcher's, which has no label.
        label = _label_of_last_header(text) or _label_of_last_header(text.rsplit(_HEADER, FEWEST_COPIES // 2)[0])
        self.has_labels = label is not None
        self.labels: Sequence[object]
        if label is not None:
            pieces = re.split(rf"\n(?:{_label_pattern(label)}|)", f"\n{text}", flags=re.ASCII)
            self.labels, self.bodies = pieces[1::2], pieces[2::2]
        else:
            self.bodies = self.whole
            self.labels = list(accumulate(map({_HEADER, f"{_HEADER}\r"}.__contains__, self.whole), initial=0))[1:]
        self.wordings = list(map(_Wordings().__getitem__, self.bodies))

    def rank(self, at: int) -> int | None:
        label = str(self.labels[at])
        return int(label) if label.isdecimal() else prefix_of(self.whole[at]).rank


def _label_pattern(prefix: str) -> str:
    """Matches the prefixes that differ from this one only in numbers. Its group is the part that names the process."""
    pieces = _RUNS.re.split(prefix)
    stream = prefix_of(prefix).stream
    naming = [
        at
        for at, piece in enumerate(pieces)
        if piece.isdecimal()
        and prefix_of("".join([*pieces[:at], piece[:-1], "21"[piece[-1] == "2"], *pieces[at + 1 :]])).stream != stream
    ]
    parts = [r"\d{1,12}+" if piece.isdecimal() else " *+" if piece.isspace() else re.escape(piece) for piece in pieces]
    if prefix.endswith(" "):
        parts[-2] = " ?"
    first, last = naming[0], naming[-1] + 1
    return f" *+{''.join(parts[:first])}({''.join(parts[first:last])}){''.join(parts[last:])}"


def _without_copies(passage: Passage) -> list[tuple[Passage, Echo]] | None:
    """The parts that are left to parse, or None where too few are copies."""
    rows = _Rows(passage.text)
    kept, echoes = _sort_out(rows, 0, len(rows.whole))
    if not echoes:
        return None
    # What follows a step or a banner may be of another run, so it is no copy of what came before.
    breaks = [at for at in compress(range(len(kept)), kept) if _shows_life(rows.bodies[at])]
    first, last = min(*echoes, kept.find(0)), kept.rfind(0)
    if any(first < at < last for at in breaks):
        kept, echoes = bytearray(), {}
        for start, end in pairwise([0, *breaks, len(rows.whole)]):
            some_kept, some_echoes = _sort_out(rows, start, end)
            kept += some_kept
            echoes |= some_echoes
    return list(_parts(passage, rows.whole, kept, echoes))


def _shows_life(body: str) -> bool:
    return not body.startswith("  ") and bool(STEP.re.search(body) or BANNER.re.search(body))


def _sort_out(rows: _Rows, start: int, end: int) -> tuple[bytearray, dict[int, Echo]]:
    """Which of these rows are to be parsed, and the echo of each row that stands for others."""
    kept, echoes = bytearray(b"\1" * (end - start)), {}
    for first, *copies in _alike(rows, start, end) if end - start >= FEWEST_COPIES else ():
        ranks = (rows.rank(copy[0]) for copy in copies) if rows.has_labels else ()
        echoes.update(dict.fromkeys(first, Echo(len(copies), tuple(rank for rank in ranks if rank is not None))))
        for at in chain.from_iterable(copies):
            kept[at - start] = 0
    return kept, echoes


def _alike(rows: _Rows, start: int, end: int) -> list[list[list[int]]]:
    """Groups of copies, in the order of their errors. A copy is a process's rows from its first traceback on."""
    rows_of: defaultdict[object, list[int]] = defaultdict(list)
    deque(map(list.append, map(rows_of.__getitem__, rows.labels[start:end]), range(start, end)), 0)
    rows_of.pop(None, None)
    copies = [_copy_in(rows, numbers) for numbers in rows_of.values()]
    if rows.has_labels:
        by_wording = defaultdict(list)
        for wording, numbers in copies:
            by_wording[wording].append(numbers)
        groups = list(by_wording.items())
    else:
        groups = [(wording, [numbers for _, numbers in same]) for wording, same in groupby(copies, itemgetter(0))]
    found = []
    for wording, group in groups:
        if wording and len(group) >= FEWEST_COPIES and (error := _error_in(rows, group[0])):
            found.append(sorted(group, key=itemgetter(error)))
    return found


def _copy_in(rows: _Rows, numbers: list[int]) -> tuple[tuple[object, ...], list[int]]:
    """Its wording and its rows. There is no wording without a traceback, or where one began before these rows."""
    for skip, at in enumerate(numbers):
        body = rows.bodies[at]
        if body.startswith(_HEADER):
            return tuple(map(rows.wordings.__getitem__, numbers[skip:])), numbers[skip:]
        if "File " in body or "xception" in body:
            break
    return (), numbers


def _error_in(rows: _Rows, numbers: list[int]) -> int | None:
    """Which of a copy's rows has its error, if it is whole. Without labels no more may follow: it could start a run."""
    bodies = [rows.bodies[at] for at in numbers]
    flush = [at for at, body in enumerate(bodies) if body.strip() and body[0] != " "]
    is_whole = not bodies[flush[-1]].startswith(_HEADER) and (rows.has_labels or len(flush) == 2)
    return flush[1] if is_whole else None


def _parts(
    passage: Passage, rows: list[str], kept: bytearray, echoes: dict[int, Echo]
) -> Iterator[tuple[Passage, Echo]]:
    end = 0
    while (start := kept.find(1, end)) >= 0:
        end = kept.find(0, start) % (len(kept) + 1)
        for _, same in groupby(range(start, end), lambda at: id(echoes.get(at))):
            numbers = list(same)
            text = "\n".join(rows[numbers[0] : numbers[-1] + 1]) + "\n" * (numbers[-1] + 1 < len(rows))
            part = Passage(text, passage.line + numbers[0], 1, is_news=passage.is_news)
            yield part if numbers[0] else passage._replace(text=text), echoes.get(numbers[0], NO_ECHO)
