"""Bounds what a log of endless errors costs: in its middle, text that only repeats earlier errors is not parsed.

A flood goes first: passages with the same kinds of error as the one before and the one after. Its two ends stay, and so
does the error that set it off. Only where the errors keep changing do those go too, oldest first. Even then the
start of the latest stretch of errors stays, as that is where a cause stands. An error of a new kind is parsed wherever
it stands, until the allowance for those is spent.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from trainlint.logs.events import NO_COPIES, SkippedCopies, UnparsedLines
from trainlint.logs.parsing.progress import BANNER_WORDS, NAN_LOSS
from trainlint.logs.reading.passages import Passage
from trainlint.logs.reading.scanner import BEFORE, PIECE
from trainlint.logs.reading.word_scan import WordScan

# Characters of passages, not of the log: its quiet text does not count.
ALWAYS_FIRST = 200_000
ALWAYS_LAST = 1_300_000
LAST_OF_FLOOD = 200_000  # takes the place of `ALWAYS_LAST` once text has been left out
LAST_CHANGES = 1_200_000  # counted from the end too, but without floods
ONSET = 100_000  # after the passage that starts a stretch of errors
NEW_KINDS = 500_000  # in the middle; each quiet line adds one to it

PassageOrGap = tuple[Passage, SkippedCopies] | UnparsedLines


@dataclass(slots=True)
class _QueuedPassage:
    passage: Passage
    echo: SkippedCopies
    is_like_previous: bool

    @property
    def change(self) -> int:
        return 0 if self.is_like_previous else len(self.passage.text)


class FloodFilter:
    """Passages wait here until it is known whether they are among the last."""

    def __init__(self, sieve: WordScan) -> None:
        self._sieve = sieve
        self._last: deque[_QueuedPassage] = deque()
        self._changes: deque[PassageOrGap] = deque()
        self._onset: deque[PassageOrGap] = deque()  # too old for the others, and read unless a later stretch starts
        self._passed = self._in_last = self._changed = self._room_in_onset = 0
        self._room_for_news = NEW_KINDS
        self._previous: Passage | None = None
        self._has_gap = False

    def add(self, passage: Passage, echo: SkippedCopies) -> Iterator[PassageOrGap]:
        previous, self._previous = self._previous, passage
        self._room_for_news += passage.skipped
        if self._passed < ALWAYS_FIRST:
            self._passed += len(passage.text)
            yield passage, echo
            return
        is_like_previous = previous is not None and self._are_alike(previous, passage)
        self._last.append(_QueuedPassage(passage, echo, is_like_previous and echo == NO_COPIES))
        self._in_last += len(passage.text)
        self._changed += self._last[-1].change
        while self._in_last - len(self._last[0].passage.text) >= (LAST_OF_FLOOD if self._has_gap else ALWAYS_LAST):
            self._retire(self._last.popleft())
        yield from self._overflow()

    def finish(self) -> Iterator[PassageOrGap]:
        yield from self._onset
        yield from self._changes
        yield from ((waiting.passage, waiting.echo) for waiting in self._last)

    def _are_alike(self, one: Passage, other: Passage) -> bool:
        """By their kinds of error. What the scan has seen of those is enough where no piece spans a whole passage."""
        shortest = min(len(one.text), len(other.text))
        if shortest < BEFORE:
            return False
        if one.kinds is not None and other.kinds is not None:
            is_equal = one.kinds == other.kinds
            if not is_equal or shortest >= 2 * PIECE:
                return is_equal
        return self._sieve.kinds_in(one.text.encode()) == self._sieve.kinds_in(other.text.encode())

    def _retire(self, oldest: _QueuedPassage) -> None:
        passage = oldest.passage
        self._in_last -= len(passage.text)
        self._changed -= oldest.change
        if passage.is_news or not (oldest.is_like_previous and self._last[0].is_like_previous):
            self._changes.append((passage, oldest.echo))
            self._changed += len(passage.text)
            return
        self._has_gap = True
        _append(self._changes, _unread(passage, is_flood=True))

    def _overflow(self) -> Iterator[PassageOrGap]:
        while self._changes:
            oldest = self._changes[0]
            size = 0 if isinstance(oldest, UnparsedLines) else len(oldest[0].text)
            if self._changed - size < LAST_CHANGES:
                return
            self._changes.popleft()
            self._changed -= size
            if isinstance(oldest, UnparsedLines):
                _append(self._onset, oldest)
            else:
                yield from self._keep_if_onset(*oldest)

    def _keep_if_onset(self, passage: Passage, echo: SkippedCopies) -> Iterator[PassageOrGap]:
        if self._starts_a_stretch(passage):
            yield from (
                part if isinstance(part, UnparsedLines) else _unread(part[0], is_flood=False) for part in self._onset
            )
            self._onset.clear()
            self._room_in_onset = len(passage.text) + ONSET
        is_kept = passage.is_news and self._room_for_news > 0
        if is_kept or self._room_in_onset > 0:
            self._onset.append((passage, echo))
        else:
            _append(self._onset, _unread(passage, is_flood=False))
        self._room_in_onset -= len(passage.text)
        if is_kept:
            self._room_for_news -= len(passage.text)
            yield from self._onset
            self._onset.clear()

    def _starts_a_stretch(self, passage: Passage) -> bool:
        """It follows quiet text, or has a launcher's banner."""
        if passage.skipped:
            return True
        words = BANNER_WORDS if passage.kinds is None else self._sieve.among(BANNER_WORDS, passage.kinds)
        return any(map(passage.text.__contains__, words))


def _append(parts: deque[PassageOrGap], unread: UnparsedLines) -> None:
    if parts and isinstance(before := parts[-1], UnparsedLines):
        parts[-1] = before.joined(unread)
    else:
        parts.append(unread)


def _unread(passage: Passage, is_flood: bool) -> UnparsedLines:
    text = passage.text
    nan_losses = passage.nan_losses + (len(NAN_LOSS.re.findall(text)) if passage.has_nan else 0)
    return UnparsedLines(passage.line, passage.last_line, passage.skipped, nan_losses, is_flood, passage.is_news)
