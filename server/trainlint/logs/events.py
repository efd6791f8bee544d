"""What the parser finds in a log, and what the reasoning about runs works on."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from trainlint.findings import Span
from trainlint.logs.parsing.lines import LocatedText


class Weight(IntEnum):
    """How well an event explains the end of a run. The lowest in a run is its root; of equals, the first."""

    ERROR = auto()  # the program's own error, and nothing caught it
    LOGGED = auto()  # its own error, printed by a handler, a thread or a child process
    STOP = auto()  # a crash, a timeout or a kill, which an error elsewhere would explain
    LOST_PEER = auto()  # the other end of a connection went away
    SIGNAL = auto()  # what a launcher does to the survivors, and the abort after an error
    EXIT = auto()  # says only that something failed
    HARMLESS = auto()


class Origin(Enum):
    """Who printed an error, which says whether its process died of it."""

    FATAL = auto()  # the interpreter, the system or a launcher, beyond doubt
    TOP = auto()  # a traceback from the top of the script: the interpreter, or a handler at module level
    HANDLER = auto()  # a traceback that starts inside a function, so it was caught there
    CHILD = auto()
    THREAD = auto()
    IGNORED = auto()  # `__del__`, `atexit`, or a warning
    MENTION = auto()  # an error's text with no traceback


class ExceptionLink(Enum):
    """How an exception follows the one printed before it."""

    NONE = auto()
    CAUSE = auto()  # raised `from` it
    CONTEXT = auto()  # raised while it was handled
    NESTED = auto()  # quoted by it: the error of a worker, a replica or a task


class LogPlace(NamedTuple):
    span: Span
    excerpt: str
    excerpt_column: int

    @staticmethod
    def of(text: LocatedText) -> "LogPlace":
        return LogPlace(text.span(), *text.excerpt())


@dataclass(slots=True)
class StackFrame:
    file: str
    line: int
    function: str
    at: LocatedText
    code: str = ""


@dataclass(slots=True)
class PrintedError:
    """One exception, or one line in which something else than Python reports a failure."""

    head: LocatedText
    name: str = ""  # of the exception's class
    body: list[str] = field(default_factory=list)
    frames: list[StackFrame] = field(default_factory=list)  # outermost first
    link: ExceptionLink = ExceptionLink.NONE
    notice: str = ""  # the name of its entry in `notices.py`

    @property
    def text(self) -> str:
        return "\n".join([self.head.text, *self.body])


class LineCounts(NamedTuple):
    """Counts of a log's ordinary lines from its start. The difference of two says what came between two events."""

    steps: int = 0
    lines: int = 0
    restarts: int = 0  # the log's opening lines again
    banners: int = 0
    guessed: int = 0  # those of the steps that stand for quiet text which was passed over
    blind: int = 0  # gaps that may hide anything

    def since(self, earlier: "LineCounts") -> "LineCounts":
        return LineCounts(*(max(0, now - then) for now, then in zip(self, earlier, strict=True)))


class UnparsedLines(NamedTuple):
    """Lines with error text that is not parsed, as the log has too much of it."""

    first: int
    last: int
    skipped: int  # quiet lines before and among them
    nan_losses: int
    is_flood: bool  # the passages on both sides have the same kinds of error
    has_news: bool  # it has a kind of error that does not stand earlier in the log

    def joined(self, later: "UnparsedLines") -> "UnparsedLines":
        skipped, nan_losses = self.skipped + later.skipped, self.nan_losses + later.nan_losses
        is_flood, has_news = self.is_flood and later.is_flood, self.has_news or later.has_news
        return UnparsedLines(self.first, later.last, skipped, nan_losses, is_flood, has_news)


class Gap(NamedTuple):
    """Lines whose failures are missing from a timeline. Unless it is blind, they are only more of those around it."""

    first: int
    last: int
    tally: LineCounts  # at its end
    is_blind: bool
    has_news: bool = False  # as in `UnparsedLines`


class SkippedCopies(NamedTuple):
    """Copies of a text that other processes printed, and that are not read."""

    copies: int = 0
    ranks: tuple[int, ...] = ()  # where they are labelled


NO_COPIES = SkippedCopies()


@dataclass(slots=True)
class ErrorEvent:
    """Errors that one process printed together: a chain of exceptions with those nested in them."""

    errors: list[PrintedError]
    origin: Origin
    before: LineCounts
    after: LineCounts
    rank: int | None = None
    time: str = ""
    echo: SkippedCopies = NO_COPIES
    fatal_by_label: bool = False  # it starts inside a function, and only its rank's label says that it is fatal
    in_notebook: bool = False  # IPython printed it
    tangled: bool = False  # other processes printed their frames among its own
    carries_on: bool = False  # the lines next to it speak of retrying or skipping
    resumed: bool = False  # the next step follows the one before it
    restarted: bool = False  # a run starts after it, before any step
    open: bool = True  # the parser may still add to it


class NotableLine(NamedTuple):
    """An ordinary line that matters to a diagnosis."""

    kind: str  # "nan", "success", "finished", "start", or the name of a clue
    text: str
    place: LogPlace
    rank: int | None = None
    times: int = 1
