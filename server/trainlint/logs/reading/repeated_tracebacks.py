"""Spots the traceback that rank after rank prints, so that only the first copy is parsed.

Copies may differ in their pids, addresses, GPU numbers and times, and their lines may be interleaved.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from trainlint.logs.events import NO_COPIES, SkippedCopies
from trainlint.logs.parsing.progress import BANNER, STEP
from trainlint.logs.patterns import LazyPattern
from trainlint.logs.reading.passages import Passage
from trainlint.logs.reading.process_rows import HEADER, ProcessRows, labelled_prefix

FEWEST_COPIES = 16  # fewer are parsed one by one
MOST_BYTES, MOST_LINES = 10_000_000, 200_000  # that are compared at a time
_COST_OF_NO_COPIES = 10  # text without copies uses up the allowance so many times faster
_HEADER = HEADER.encode()
_FRAME_PLACE = LazyPattern(r'", line \d++')


class RepeatedTracebacks:
    """Holds passages back from a rank's traceback on, as its copy may end only with all the others."""

    def __init__(self) -> None:
        self._held: list[Passage] = []
        self._size = 0
        self._allowance = MOST_BYTES  # for comparing, until the next quiet text: a flood is cheaper to leave out

    def add(self, passage: Passage) -> Iterator[tuple[Passage, SkippedCopies]]:
        is_full = bool(self._held) and (self._size > MOST_BYTES or passage.line - self._held[0].line > MOST_LINES)
        if is_full or passage.skipped or passage.column > 1:
            yield from self.finish()
        if passage.skipped:
            self._allowance = MOST_BYTES
        is_first = not self._held
        self._held.append(passage)
        self._size += sys.getsizeof(passage.text)
        if is_first and not (self._allowance > 0 and passage.tracebacks and labelled_prefix(passage.text)):
            yield from self.finish()

    def finish(self) -> Iterator[tuple[Passage, SkippedCopies]]:
        held, size, self._held, self._size = self._held, self._size, [], 0
        parts = None
        if self._allowance > 0 and sum(passage.tracebacks for passage in held) >= FEWEST_COPIES:
            parts = _without_copies(held)
            self._allowance -= size if parts else size * _COST_OF_NO_COPIES
        yield from parts or [(passage, NO_COPIES) for passage in held]


class _ProcessOutput(NamedTuple):
    """The rows of one process."""

    before: list[int]  # its first traceback
    rows: list[int]
    wording: tuple[bytes, ...]  # none without a traceback, or where one began before these rows


def _without_copies(held: list[Passage]) -> list[tuple[Passage, SkippedCopies]] | None:
    """The parts that are left to parse, or None where too few are copies."""
    text = "".join([passage.text for passage in held])
    earlier = _header_from_the_end(text, FEWEST_COPIES // 2)
    if earlier < 0 or not _repeats_a_frame(text):
        return None
    # The last traceback is often the launcher's, which has no label.
    rows = ProcessRows(text, labelled_prefix(text) or labelled_prefix(text, earlier))
    kept, echoes = _sort_out(rows, 0, len(rows))
    if not echoes:
        return None
    lines = {at: rows.line(at) for at in kept}
    # What follows a step or a banner may be of another run, so it is no copy of what came before.
    breaks = [at for at, line in lines.items() if _shows_life(rows.without_label(line))]
    first = min(*echoes, next((at for at, row in enumerate(kept) if at != row), len(kept)))
    last = next(at for at in reversed(range(len(rows))) if at not in lines)
    if any(first < at < last for at in breaks):
        lines, echoes = {}, {}
        for start, end in pairwise([0, *breaks, len(rows)]):
            kept, some = _sort_out(rows, start, end)
            lines |= {at: rows.line(at) for at in kept}
            echoes |= some
    whole = held[0]._replace(is_news=any(passage.is_news for passage in held), kinds=None, line_ends=None)
    return list(_parts(whole, lines, len(rows), echoes))


def _header_from_the_end(text: str, count: int) -> int:
    at = len(text)
    for _ in range(count):
        at = text.rfind(HEADER, 0, max(0, at))
    return at


def _repeats_a_frame(text: str) -> bool:
    """By three samples: a miss costs time only."""
    frames = (_FRAME_PLACE.re.search(text, len(text) * quarter // 4) for quarter in (2, 1, 3))
    return any(_recurs(text[max(0, at.start() - 8) : at.end()], text) for at in frames if at)


def _recurs(part: str, text: str) -> bool:
    at = -1
    return all((at := text.find(part, at + 1)) >= 0 for _ in range(FEWEST_COPIES))


def _shows_life(body: str) -> bool:
    return not body.startswith("  ") and bool(STEP.re.search(body) or BANNER.re.search(body))


def _sort_out(rows: ProcessRows, start: int, end: int) -> tuple[list[int], dict[int, SkippedCopies]]:
    """Which of these rows are to be parsed, and the echo of each row that stands for others."""
    if end - start < FEWEST_COPIES:
        return list(range(start, end)), {}
    rows_of: defaultdict[object, list[int]] = defaultdict(list)
    deque(map(list.append, map(rows_of.__getitem__, rows.labels[start:end]), range(start, end)), 0)
    kept, echoes = rows_of.pop(None, []), {}
    for wording, group in _alike(rows, [_copy_in(rows, numbers) for numbers in rows_of.values()]):
        kept += chain.from_iterable(copy.before for copy in group)
        copies = [copy.rows for copy in group]
        if wording and len(copies) >= FEWEST_COPIES and (error := _error_in(wording, rows.has_labels)):
            first, *others = sorted(copies, key=itemgetter(error))
            ranks = (rows.rank(other[0]) for other in others)
            echoes.update(
                dict.fromkeys(first, SkippedCopies(len(others), tuple(rank for rank in ranks if rank is not None)))
            )
            copies = [first]
        kept += chain.from_iterable(copies)
    return sorted(kept), echoes


def _copy_in(rows: ProcessRows, numbers: list[int]) -> _ProcessOutput:
    for skip, at in enumerate(numbers[:-1]):
        wording = rows.wordings[at]
        if wording.startswith(_HEADER):
            own = numbers[skip:]
            return _ProcessOutput(numbers[:skip], own, itemgetter(*own)(rows.wordings))
        if b"File " in wording or b"xception" in wording:
            break
    return _ProcessOutput(numbers, [], ())


def _alike(rows: ProcessRows, copies: list[_ProcessOutput]) -> Iterable[tuple[tuple[bytes, ...], list[_ProcessOutput]]]:
    """By their wording. Without labels, only neighbours are taken together."""
    if not rows.has_labels:
        return ((wording, list(same)) for wording, same in groupby(copies, attrgetter("wording")))
    by_wording = defaultdict(list)
    for copy in copies:
        by_wording[copy.wording].append(copy)
    return by_wording.items()


def _error_in(wording: tuple[bytes, ...], has_labels: bool) -> int | None:
    """Which of a copy's rows has its error, if it is whole. Without labels no more may follow: it could start a run."""
    flush = [at for at, row in enumerate(wording) if row.strip() and not row.startswith(b" ")]
    is_whole = not wording[flush[-1]].startswith(_HEADER) and (has_labels or len(flush) == 2)
    return flush[1] if is_whole else None


def _parts(
    whole: Passage, lines: dict[int, str], end: int, echoes: dict[int, SkippedCopies]
) -> Iterator[tuple[Passage, SkippedCopies]]:
    """Rows that follow each other and have one echo are one passage. The row before `end` has no line end."""
    for _, same in groupby(enumerate(lines), lambda row: (row[1] - row[0], id(echoes.get(row[1])))):
        numbers = [at for _, at in same]
        text = "\n".join(map(lines.__getitem__, numbers)) + "\n" * (numbers[-1] + 1 < end)
        part = Passage(text, whole.line + numbers[0], 1, is_news=whole.is_news)
        yield part if numbers[0] else whole._replace(text=text), echoes.get(numbers[0], NO_COPIES)
