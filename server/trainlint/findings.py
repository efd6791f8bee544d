"""What every analyser reports and both doors show. Nothing here knows a file's syntax, LSP or the terminal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from trainlint.messages import Message


class Severity(StrEnum):
    ERROR = "error"  # fails when it is reached
    WARNING = "warning"  # trains wrongly, or is likely to fail
    INFO = "info"
    HINT = "hint"


class Role(StrEnum):
    """What a finding in a log is to its run."""

    ROOT = "root"
    CONSEQUENCE = "consequence"
    WARNING = "warning"


class Span(NamedTuple):
    """Lines and columns start at 1, lines end at `\\n` only, columns count code points, and the end is exclusive.

    A byte order mark is not part of the text.
    """

    line: int
    column: int
    end_line: int
    end_column: int


WHOLE_FILE = Span(1, 1, 1, 1)


ShapesKept = Literal["none", "checked", "all"]  # in which files each variable's shape is kept, to be shown


@dataclass(frozen=True, slots=True)
class TensorShape:
    """What a variable holds at one place. A size is a number, a symbol such as `batch`, or None if it is not known."""

    path: Path
    span: Span
    name: str
    sizes: tuple[int | str | None, ...]
    is_open: bool  # whether there may be more sizes before these
    dtype: str | None
    device: str | None
    is_assigned: bool
    is_in_forward: bool  # and assigned


@dataclass(frozen=True, slots=True)
class Related:
    path: Path
    span: Span
    message: Message
    is_frame: bool = False  # it is where a log prints the frame of the user's code


@dataclass(frozen=True, slots=True)
class Edit:
    """An edit of a file that does not exist creates it. Only a fix that is not a finding's first has one."""

    path: Path
    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    """Edits that do not overlap and are applied together. Safe means that a program that worked does the same."""

    title: Message
    safe: bool
    edits: tuple[Edit, ...]


@dataclass(frozen=True, slots=True)
class Frame:
    """A traceback frame, as the log spells it."""

    file: str
    line: int
    function: str


@dataclass(frozen=True, slots=True)
class SourceLine:
    path: Path
    line: int


@dataclass(frozen=True, slots=True)
class Advice:
    """What follows a log finding's message, each list with its best entry first."""

    causes: tuple[Message, ...] = ()
    steps: tuple[Message, ...] = ()
    links: tuple[str, ...] = ()
    clearable: tuple[Message, ...] = ()  # the causes and steps that a look at the script can rule out
    guesses: tuple[Message, ...] = ()  # the causes and steps for which the log has no evidence


@dataclass(frozen=True, slots=True)
class LackedName:
    """A name or a keyword that an error says is not there."""

    owner: str  # a module's dotted name, or the bare name of a class or a function
    name: str
    is_keyword: bool
    caller: str  # the installed package that asked for it, or "" for the user's own code


@dataclass(frozen=True, slots=True)
class LogDetails:
    role: Role
    run: int = 1  # counted from 1 in the order of the file
    frame: Frame | None = None
    source: SourceLine | None = None
    ranks: tuple[int, ...] = ()
    count: int = 1
    advice: Advice = Advice()
    # The finding's first line around its start, and the column of the excerpt's first character,
    # so that showing a finding never reads a large log a second time.
    excerpt: str = ""
    excerpt_column: int = 1
    # Of a root: the frames of the user's own code down to `frame`, each with its source text where the log shows it.
    stack: tuple[tuple[Frame, str], ...] = ()
    overtaken: bool = False  # a later run in the file did not fail
    is_explained: bool = False  # the message starts with the summary of a known cause
    unknown_error: str = ""  # the error's own line, if the message only quotes it
    exception: str = ""  # of a root: the name of its class, without the module
    lacked: LackedName | None = None
    missing_module: str = ""  # the dotted name that an import did not find
    # Of a root whose advice depends on the project's settings: what `logs.advice_given` needs to choose it again.
    evidence: object = field(default=None, compare=False, repr=False)
    mentions_gap: bool = False  # the message says that some of the log's errors were not parsed
    curve: tuple[float, ...] = ()  # the run's loss, in a few dozen values; infinite where it is NaN


@dataclass(frozen=True, slots=True)
class Finding:
    """`message` may quote the user's file: a door escapes it for its medium."""

    path: Path
    rule: str
    severity: Severity
    message: Message
    span: Span
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    log: LogDetails | None = None
    marks_failure: bool = False  # it is at the source line where a run failed; its first related place is the error

    @property
    def is_from_log(self) -> bool:
        return self.log is not None or self.marks_failure


def folded(faults: Iterable[tuple[Finding, object]]) -> dict[int, Finding]:
    """By position, the findings that share no fault with an earlier one. The others become its related places.

    Its fixes then mend those places too, so findings whose fixes have other titles stay apart.
    """
    first: dict[object, int] = {}
    kept: dict[int, Finding] = {}
    for position, (finding, fault) in enumerate(faults):
        at = (
            first.setdefault((finding.rule, fault, *(one.title for one in finding.fixes)), position)
            if fault
            else position
        )
        if (earlier := kept.setdefault(at, finding)) is not finding:
            again = Related(finding.path, finding.span, Message("the same fault"))
            fixes = tuple(map(_joined, earlier.fixes, finding.fixes))
            kept[at] = replace(earlier, related=(*earlier.related, again), fixes=fixes)
    return kept


def _joined(fix: Fix, other: Fix) -> Fix:
    """Where they edit the same text differently, the other is left for the next check."""
    new = [one for one in other.edits if one not in fix.edits]
    pairs = ((a.span, b.span) for a in new for b in fix.edits if a.path == b.path)
    if any(a[:2] < b[2:] and b[:2] < a[2:] for a, b in pairs):
        return fix
    return Fix(fix.title, fix.safe and other.safe, (*fix.edits, *new))


@dataclass(frozen=True, slots=True)
class RuleInfo:
    """A rule or a log cause, as `trainlint rules` lists it. `page` is the Markdown that `trainlint explain` shows."""

    name: str
    kind: Literal["script", "log", "checkpoint", "launch"]
    summary: str
    fixable: bool
    page: str
