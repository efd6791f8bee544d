"""Judges one event by itself: which of its exceptions matters, what caused it, and whose code it was in."""

import builtins
from dataclasses import dataclass, field
from functools import cached_property

from trainlint.findings import Frame, Span
from trainlint.logs.causes import UNCAUGHT, CauseMatch, judge
from trainlint.logs.causes.model import Evidence
from trainlint.logs.events import (
    ErrorEvent,
    ExceptionLink,
    LineCounts,
    LogPlace,
    Origin,
    PrintedError,
    StackFrame,
    Weight,
)
from trainlint.logs.parsing.frames import is_load_helper, own_frame
from trainlint.logs.parsing.notices import BY_NAME
from trainlint.logs.patterns import LazyPattern

_NUMBERS = LazyPattern(r"0x[0-9a-f]++|[\d\s]++")
_DOUBLED = LazyPattern(r"([\w.]{1,80}?Error)(?>\1*)(?>(?:: )+)(?=.{8})(.{1,400}?)(?>\2*)")
_RANK = LazyPattern(r"\b(?:local_rank:|Rank|process rank|[Pp]rocess(?= \d++ terminated)|task) (\d{1,6})\b(?![,-]\d)")
# Errors that code catches on purpose before it tries another way. What fails after them is news of its own.
_EXPECTED = frozenset(
    {"file-not-found", "module-missing", "api-removed", "index-out-of-range", "hub-access", "checkpoint-weights-only"}
)
# What ends a job from outside. Whatever goes wrong after it is part of being torn down.
_FROM_OUTSIDE = frozenset({"interrupted", "terminal-hangup", "job-time-limit", "job-cancelled"})
PASSES_ON = "This only passes the error on."
_MOST_RANKS = 1 << 17
_MOST_FRAMES = 12
_LONGEST_CODE = 300


@dataclass
class LogFailure:
    """An event and its repeats. It holds no more of the log than it will show."""

    evidence: Evidence
    verdict: CauseMatch
    weight: Weight
    place: LogPlace
    notice: str
    frame: Frame | None
    frame_span: Span | None
    wrappers: list[tuple[LogPlace, str]]  # the other exceptions of its event, each with its part in it
    closes: bool
    first: ErrorEvent
    last: ErrorEvent
    ranks: set[int] = field(default_factory=set)
    count: int = 1
    stack: tuple[tuple[Frame, str], ...] = ()  # the user's own frames, down to `frame`

    @property
    def origin(self) -> Origin:
        return self.first.origin

    @property
    def before(self) -> LineCounts:
        return self.first.before

    @property
    def after(self) -> LineCounts:
        return self.last.after

    @cached_property
    def wording(self) -> str:
        """The message without what differs from rank to rank."""
        return _NUMBERS.re.sub("", self.evidence.head[:300])[:160]

    @cached_property
    def key(self) -> tuple[object, ...]:
        if self.notice and self.weight is not Weight.ERROR:
            return self.notice, self.verdict.cause.name, self.weight
        return self.wording, self.frame, self.origin

    def is_same_error(self, other: "LogFailure") -> bool:
        if self.is_cut_off or other.is_cut_off:
            return self.frame is not None and self.frame == other.frame
        if self.wording == other.wording:
            return self.frame == other.frame or None in (self.frame, other.frame) or self.tangled or other.tangled
        named = self.verdict.cause is not UNCAUGHT and self.verdict.cause is other.verdict.cause
        alike = named and max(self.weight, Weight.LOGGED) == max(other.weight, Weight.LOGGED)
        alike = alike and self.frame == other.frame and self.notice != "argparse"
        return self.key == other.key or alike

    @property
    def is_cut_off(self) -> bool:
        """Whether the log ends before its traceback's last line."""
        return self.evidence.head.startswith("File ")

    @property
    def is_from_outside(self) -> bool:
        return self.verdict.cause.name in _FROM_OUTSIDE and self.weight <= Weight.STOP

    @property
    def is_of_helper(self) -> bool:
        return self.origin in (Origin.THREAD, Origin.IGNORED)

    @property
    def reporter(self) -> str:
        """The launcher or scheduler that only reports another process's end, if any."""
        return self.verdict.launcher or (BY_NAME[self.notice].who if self.notice else "")

    @property
    def tangled(self) -> bool:
        return self.first.tangled

    def is_repeated_by(self, later: "LogFailure") -> bool:
        """Whether `later`, which has the same key, is certainly of the same run."""
        gap = later.before.since(self.after)
        again = bool(later.ranks & self.ranks) and not self.notice and gap.lines > 0
        return not (gap.steps or gap.restarts or gap.banners or gap.blind or again) and gap.lines < 10

    def absorb(self, other: "LogFailure") -> None:
        self.count += other.count
        if len(self.ranks) < _MOST_RANKS:
            self.ranks |= other.ranks
        self.last = max(other.last, self.last, key=lambda event: event.after)
        self.closes = self.closes or other.closes
        known = {part for _, part in self.wrappers}
        self.wrappers += [wrapper for wrapper in other.wrappers if wrapper[1] not in known]


def failure_of(event: ErrorEvent) -> LogFailure | None:
    """None for a line that only looked like an error. Empties the event of its text."""
    errors, event.errors = event.errors, [event.errors[-1]] if event.open else []
    judged = [(error, judge(_evidence(error))) for error in errors]
    chosen = _chosen(judged)
    error, verdict = judged[chosen]
    if event.origin is Origin.MENTION and not error.notice and not _is_telling(error, verdict):
        return None
    # A worker's traceback may be all library code. Then the user's frame is the one that waited for it.
    nearest = [error, *errors[chosen + 1 :], *reversed(errors[:chosen])]
    frame = next(filter(None, (own_frame(other.frames) for other in nearest)), None)
    rank = event.rank
    if (rank is None or error.notice == "srun") and (error.notice or verdict.launcher):
        rank = int(found[1]) if (found := _RANK.re.search(error.head.text)) else None
    return LogFailure(
        _evidence(error, frame),
        verdict,
        _weight(Origin.HANDLER if event.fatal_by_label else event.origin, error, verdict, frame),
        LogPlace.of(error.head),
        error.notice,
        Frame(frame.file, frame.line, frame.function or "<module>") if frame else None,
        frame.at.span() if frame else None,
        [
            (LogPlace.of(other.head), _part(other, its, index < chosen))
            for index, (other, its) in enumerate(judged)
            if index != chosen and (its.launcher or its.wraps or index > chosen)
        ],
        BY_NAME[error.notice].closes if error.notice else any(its.launcher for _, its in judged),
        event,
        event,
        set() if rank is None else {rank, *event.echo.ranks},
        1 + event.echo.copies,
        stack=_stack(next((other.frames for other in nearest if own_frame(other.frames)), [])),
    )


def _stack(frames: list[StackFrame]) -> tuple[tuple[Frame, str], ...]:
    own = [frame for frame in frames if own_frame([frame])][-_MOST_FRAMES:]
    return tuple((Frame(f.file, f.line, f.function or "<module>"), f.code[:_LONGEST_CODE]) for f in own)


def _evidence(error: PrintedError, frame: StackFrame | None = None) -> Evidence:
    stack = "\n".join([f"{f.file}:{f.function} {f.code}" for f in error.frames[-30:]]).replace("\\", "/")
    return Evidence(_untangled(error), "\n".join(error.body), stack, error.notice, frame.code if frame else "")


def _untangled(error: PrintedError) -> str:
    """Python writes an exception's name, the colon and the message one by one, so ranks double each of them."""
    head = error.head.text.strip()
    if error.name and ":" not in head and error.body and error.body[0].startswith(":"):
        head += error.body[0]
    found = _DOUBLED.re.fullmatch(head)
    return f"{found[1]}: {found[2]}" if found else head


def _chosen(judged: list[tuple[PrintedError, CauseMatch]]) -> int:
    """The last exception of the innermost chain, unless it only passes on, or stumbles over, the one before it."""
    start = max((index for index, (error, _) in enumerate(judged) if error.link is ExceptionLink.NESTED), default=0)
    chosen = len(judged) - 1
    for index in range(chosen - 1, start - 1, -1):
        (earlier, its), (later, verdict) = judged[index], judged[chosen]
        by_cause = judged[index + 1][0].link is ExceptionLink.CAUSE
        named = its.cause is not UNCAUGHT
        from_load_helper = bool(later.frames) and is_load_helper(later.frames[-1].function)
        if earlier.head.text.strip() == later.head.text.strip():
            # Clean-up often raises the same error again. The first one shows where it began.
            better = (by_cause or its.cause.name not in _EXPECTED) and own_frame(earlier.frames) is not None
        elif from_load_helper:
            better = False  # only the helper's error names the file
        elif verdict.wraps or verdict.launcher:
            better = True
        elif its.weight is not None and verdict.weight is not None:
            better = named and its.weight <= verdict.weight
        elif verdict.weight is not None:
            better = named or (own_frame(earlier.frames) is not None and verdict.weight > Weight.STOP)
        elif verdict.cause is UNCAUGHT:
            better = named and (by_cause or its.cause.name not in _EXPECTED)
        else:
            better = named and its.cause.name not in _EXPECTED and its.weight is None
        if better:
            chosen = index
    return chosen


def _is_telling(error: PrintedError, verdict: CauseMatch) -> bool:
    """Whether a message with no traceback is worth weighing: programs print "Error" for much that is none."""
    if verdict.launcher:
        return True
    if verdict.cause is UNCAUGHT or verdict.cause.name in _EXPECTED:
        return bool(error.name) and (verdict.cause is not UNCAUGHT or hasattr(builtins, error.name))
    return bool(error.name) or verdict.weight is None


def _weight(origin: Origin, error: PrintedError, verdict: CauseMatch, frame: StackFrame | None) -> Weight:
    weight = verdict.weight or (BY_NAME[error.notice].weight if error.notice else Weight.ERROR)
    if error.notice == "what" and verdict.cause is not UNCAUGHT and verdict.weight is None:
        return Weight.LOGGED
    if origin is Origin.IGNORED:
        return Weight.HARMLESS
    if origin is Origin.THREAD and weight is Weight.LOST_PEER and verdict.cause is UNCAUGHT:
        return Weight.EXIT
    if origin is Origin.THREAD and frame is None and not any("pin_memory" in f.file for f in error.frames):
        grave = verdict.cause is not UNCAUGHT and verdict.cause.name not in _EXPECTED
        return (
            max(weight, Weight.LOGGED if grave or "paddle" in error.frames[-1].file else Weight.EXIT)
            if error.frames
            else Weight.EXIT
        )
    return weight if origin in (Origin.FATAL, Origin.TOP) else max(weight, Weight.LOGGED)


def _part(error: PrintedError, verdict: CauseMatch, earlier: bool) -> str:
    if verdict.launcher:
        return f"{verdict.launcher} only reports that one of its processes failed."
    if verdict.wraps or earlier or error.link is ExceptionLink.CAUSE:
        return PASSES_ON
    return "This was raised while the error was being handled."
