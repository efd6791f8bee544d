"""One file's failures in order, with what came between them. Repeats are folded as they come, so it stays small."""

from collections import Counter, deque

from trainlint.logs.diagnosis.failures import LogFailure, failure_of
from trainlint.logs.events import (
    NO_COPIES,
    ErrorEvent,
    Gap,
    LineCounts,
    LogPlace,
    NotableLine,
    Origin,
    PrintedError,
    UnparsedLines,
    Weight,
)
from trainlint.logs.parsing.lines import LocatedText
from trainlint.logs.parsing.notices import CLUES
from trainlint.logs.parsing.prefixes import LinePrefix
from trainlint.logs.parsing.progress import AFTERMATH, BANNER, BANNER_HINTS, ENDINGS, NAN_LOSS, NUMBER, steps_in
from trainlint.logs.patterns import start_of, without_digits
from trainlint.logs.reading.passages import Passage

_KEPT_FIRST, _KEPT_LAST = 50, 250  # failures of each weight
_MOST_REMARKS = 2000
_MOST_GAPS = 2000
_MOST_OPEN = 4096
_OPENING_LINES = 3


class Timeline:
    def __init__(self) -> None:
        self.failures: list[LogFailure] = []
        self.remarks: deque[NotableLine] = deque()
        self.gaps: list[Gap] = []
        self.thinned: Gap | None = None  # where failures were read, and too many to keep
        self.follows_gap = False  # of the passage that is being read
        self.ranks_label_all = False  # `[rank3]: ` has stood before a caught error, so it is not from torch's hook
        self._in_gap = False
        self._entered = LineCounts()  # at the start of the latest passage
        self._steps = self._lines = self._restarts = self._banners = self._guessed = self._blind = 0
        self._events: deque[ErrorEvent] = deque()  # not folded yet
        self._waiting: deque[ErrorEvent] = deque(maxlen=_MOST_OPEN)  # for the first sign of life after them
        self._last_step: tuple[str, list[int]] = ("", [])
        self._opening: dict[str, bool] = {}  # whether it marks a start: a line that recurs within a run does not
        self._failed = False
        self._remarked: set[str] = set()
        self._recent: dict[object, LogFailure] = {}
        self._time = ""
        self.echo = NO_COPIES  # of the lines that are being read

    @property
    def tally(self) -> LineCounts:
        return LineCounts(self._steps, self._lines, self._restarts, self._banners, self._guessed, self._blind)

    def begin(self, error: PrintedError, origin: Origin, prefix: LinePrefix) -> ErrorEvent:
        event = ErrorEvent([error], origin, self.tally, self.tally, prefix.rank, prefix.time or self._time, self.echo)
        self._fold(everything=False)
        if self.follows_gap and not self.gaps[-1].is_blind:
            return event  # more of the flood, and what was cut off it would make it look like another error
        self._events.append(event)
        self._waiting.append(event)
        if origin is not Origin.MENTION:
            self._failed = True
            self._remarked.clear()
            if error.notice:
                self._clues(error.head, prefix)
        return event

    def enter(self, passage: Passage) -> None:
        self._skip(passage.skipped, passage.nan_losses)
        self.follows_gap, self._in_gap, self._entered = self._in_gap, False, self.tally
        if self.follows_gap and not self.gaps[-1].is_blind:
            self.gaps[-1] = self.gaps[-1]._replace(last=passage.last_line)

    def leave_out(self, unread: UnparsedLines) -> None:
        """A flood is taken to be like the passage before it. With steps or starts in it, it may hold whole runs."""
        sample = self.tally.since(self._entered)
        earlier = self.gaps.pop() if self._in_gap else None
        is_blind = earlier.is_blind if earlier else bool(sample.steps or sample.restarts or sample.banners)
        is_blind = is_blind or not unread.is_flood
        if is_blind and not (earlier and earlier.is_blind):
            self._blind += 1
            self._waiting.clear()
        self._skip(unread.skipped, unread.nan_losses)
        self._in_gap, self._time = True, ""
        has_news = unread.has_news or bool(earlier and earlier.has_news)
        self.gaps.append(Gap((earlier or unread).first, unread.last, self.tally, is_blind, has_news))
        if len(self.gaps) > _MOST_GAPS:
            one, two = self.gaps[:2]
            self.gaps[:2] = [two._replace(first=one.first, has_news=one.has_news or two.has_news)]

    def ordinary(self, piece: LocatedText, prefix: LinePrefix) -> bool:
        """Counts a line that is part of no traceback. True if it shows that work goes on, or starts again."""
        text = piece.text
        self._time = prefix.time or self._time
        self._clues(piece, prefix)
        if ("nan" in text or "NaN" in text or "NAN" in text or "Nan" in text) and self._nan(piece, prefix):
            self._steps += 1
            return True
        if any(map(text.__contains__, BANNER_HINTS)) and BANNER.re.search(text):
            self._banners += 1
            self._restart(piece)
            return True
        if self._step(text):
            return True
        lower = text.lower()
        for kind, (english, chinese), pattern in ENDINGS:
            if (english in lower or chinese in lower) and (found := pattern.re.search(text)):
                self._remark(kind, piece.cut(*found.span()), prefix)
        if self._reopens(text):
            self._restarts += 1
            self._restart(piece)
            return True
        if not AFTERMATH.re.match(text):
            self._lines += 1 + len(text) // 1000
        return False

    def lead_in(self, piece: LocatedText, prefix: LinePrefix) -> None:
        """Counts what stands before an error in its line: a progress bar, a flattened log, or only a label."""
        if len(piece.text) > 200 or steps_in(piece.text):
            self.ordinary(piece, prefix)

    def finish(self) -> None:
        self._fold(everything=True)

    def _skip(self, lines: int, nan_losses: int) -> None:
        steps = lines // 50  # unread, but so much output is work being done
        self._lines, self._steps, self._guessed = self._lines + lines, self._steps + steps, self._guessed + steps
        if nan_losses:
            self._more_nans(nan_losses)
        if lines:
            self._time = ""

    def _step(self, text: str) -> bool:
        found = steps_in(text)
        if not found or text.startswith(("wandb:", "Namespace(")):
            return False
        counters = [part for part in found if "." not in part] or found
        step = without_digits(counters[0]).replace(" ", ""), list(map(int, NUMBER.re.findall(" ".join(counters))))
        # A progress bar is drawn once more as its process dies.
        if step != self._last_step:
            self._steps += max(1, len(counters) // 2 if len(text) < 300 else len(counters))
            follows = step[0] == self._last_step[0] and (step[1] > self._last_step[1] or "." in counters[0])
            for event in self._waiting:
                event.resumed = follows and self._lines - event.after.lines <= 3
            self._waiting.clear()
            self._last_step = step
        return True

    def _reopens(self, text: str) -> bool:
        shape = without_digits(text[:120]).strip()
        if shape in self._opening:
            self._opening[shape] = self._opening[shape] and self._failed
            return self._opening[shape]
        room = len(self._opening) < _OPENING_LINES and not self._failed and not self._steps
        if room and sum(map(str.isalpha, shape)) >= 8:
            self._opening[shape] = True
        return False

    def _restart(self, piece: LocatedText) -> None:
        if self._waiting:
            self._keep(NotableLine("start", "", LogPlace.of(piece)))
        for event in self._waiting:
            event.restarted = True
        self._waiting.clear()
        self._remarked.discard("nan")

    def _nan(self, piece: LocatedText, prefix: LinePrefix) -> bool:
        found = NAN_LOSS.re.search(piece.text)
        if found is None:
            return False
        if "nan" in self._remarked:
            self._more_nans(1)
        else:
            self._remarked.add("nan")
            around = piece.text[max(0, found.start() - 150) : found.end() + 150]
            self._keep(NotableLine("nan", around, LogPlace.of(piece.cut(*found.span())), prefix.rank))
        return True

    def _more_nans(self, count: int) -> None:
        for back, remark in enumerate(reversed(self.remarks), 1):
            if remark.kind == "nan":
                self.remarks[-back] = remark._replace(times=remark.times + count)
                return

    def _clues(self, piece: LocatedText, prefix: LinePrefix) -> None:
        for clue in CLUES:
            if clue.word in piece.text and (found := clue.pattern.re.search(piece.text)):
                self._remark(clue.name, piece.cut(start_of(found), found.end()), prefix)
        if piece.text.startswith("Assertion `"):
            self._remark("kernel-assert", piece.cut(0, 300), prefix)

    def _remark(self, kind: str, piece: LocatedText, prefix: LinePrefix) -> None:
        if kind not in self._remarked and not (self.remarks and self.remarks[-1][:2] == (kind, piece.text)):
            self._remarked.add(kind)
            self._keep(NotableLine(kind, piece.text, LogPlace.of(piece), prefix.rank))

    def _keep(self, remark: NotableLine) -> None:
        """Past the limit the oldest remarks go, except for the first NaN loss, which is a finding."""
        self.remarks.append(remark)
        if len(self.remarks) > _MOST_REMARKS:
            del self.remarks[1 if self.remarks[0].kind == "nan" else 0]

    def _fold(self, everything: bool) -> None:
        while self._events and (everything or not self._events[0].open or len(self._events) > _MOST_OPEN):
            failure = failure_of(self._events.popleft())
            if failure is None:
                continue
            if self.failures and failure.before.since(self.failures[-1].after).steps:
                self._recent.clear()
            earlier = self._recent.get(failure.key)
            if earlier is not None and earlier.is_repeated_by(failure):
                earlier.absorb(failure)
                continue
            self._recent[failure.key] = failure
            self.failures.append(failure)
            if len(self.failures) > (len(Weight) + 1) * (_KEPT_FIRST + _KEPT_LAST):
                self._thin()

    def _thin(self) -> None:
        total, seen, kept = Counter(failure.weight for failure in self.failures), Counter[Weight](), []
        lines = [self.thinned.first, self.thinned.last] if self.thinned else []
        for failure in self.failures:
            seen[failure.weight] += 1
            if not _KEPT_FIRST < seen[failure.weight] <= total[failure.weight] - _KEPT_LAST:
                kept.append(failure)
            else:
                lines.append(failure.place.span.line)
        self.thinned = Gap(min(lines), max(lines), self.tally, False)
        self.failures = kept
        self._recent.clear()
