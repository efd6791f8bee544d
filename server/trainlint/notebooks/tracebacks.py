"""IPython's tracebacks, old and new: their frames with the code that they quote, and Python's own form."""

import re
from dataclasses import dataclass, field

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|</?a\b[^<>\n]*>")
_OPENING = re.compile(r"(?:([\w.]+) +)?Traceback ?\(most recent call last\):?")
_CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")
_RULER = re.compile(r"-{20,}")
_FUNCTION = r"(?P<function><[^<>]+>|[\w.<>]+)(?:\(.*)?"
_HEADERS = [
    re.compile(pattern)
    for pattern in (
        rf"\s*(?P<file>(?:Cell|Input) In ?\[[\d ]*\])(?:(?:, line |:)(?P<line>\d+))?(?:,? in {_FUNCTION})?",
        rf'\s*File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in {_FUNCTION})?',
        rf"\s*File (?P<file>\S.*?):(?P<line>\d+)(?:,? in {_FUNCTION})?",
        rf"(?P<file><[^<>]+>|\S.*?\.(?:py[cwx]?|pxi|ipynb)) in {_FUNCTION}",
        r"(?P<file>\S.*?\.ipynb Cell \d+)'? (?:line \d*|in .*)",  # as VS Code's Jupyter extension rewrites it
    )
]
_QUOTED = re.compile(r"(?P<arrow>-*> ?)? *(?P<line>\d+)(?: (?P<code>.*))?")
_CELL = re.compile(
    r"(?:Cell|Input) In|<ipython-input-|.*(?:ipykernel_\d+[\\/]\d+\.py|ipython-input-?\d+\.py|\.ipynb(?: Cell \d+)?)$"
)


@dataclass(slots=True)
class QuotedFrame:
    file: str
    line: int
    function: str
    quoted: dict[int, str] = field(default_factory=dict)  # by line number

    @property
    def code(self) -> str:
        return self.quoted.get(self.line, "").strip()

    @property
    def is_cell(self) -> bool:
        return _CELL.match(self.file) is not None

    @property
    def is_timed(self) -> bool:
        """Whether it is the body of `%%time` or `%time`."""
        return self.file.startswith("<timed ")


@dataclass(slots=True)
class Traceback:
    frames: list[QuotedFrame] = field(default_factory=list)
    message: list[str] = field(default_factory=list)
    sequel: str = ""  # the sentence that leads to the next one of a chain


def parse(text: str, error: str) -> list[Traceback]:
    """A chain of exceptions, whose last has the name `error`."""
    chain, name = [Traceback()], error
    for line in map(str.rstrip, _ESCAPES.sub("", text).split("\n")):
        current = chain[-1]
        if _CHAINED.match(line):
            current.sequel = line
            chain.append(Traceback())
            name = error
        elif current.message:
            current.message.append(line)
        elif opening := _OPENING.fullmatch(line):
            name = opening[1] or ""
        elif re.match(rf"(?:[\w.]+\.)?{re.escape(name) or '[A-Za-z_][A-Za-z_0-9]*'}(?::(?![\\/])|$)", line):
            current.message.append(line)
        elif current.frames and (quoted := _QUOTED.fullmatch(line)) and _is_numbered(current.frames[-1], quoted):
            current.frames[-1].quoted[int(quoted["line"])] = quoted["code"] or ""
            if quoted["arrow"]:
                current.frames[-1].line = int(quoted["line"])
        elif frame := _frame(line):
            current.frames.append(frame)
        elif current.frames and not current.frames[-1].quoted and line.startswith("    ") and "(...)" not in line:
            current.frames[-1].quoted[current.frames[-1].line] = line  # a syntax error, or `%xmode Plain`
    return chain


def as_python_prints(chain: list[Traceback]) -> str:
    lines = []
    for traceback in chain:
        lines.append("Traceback (most recent call last):")
        for frame in traceback.frames:
            lines.append(f'  File "{frame.file}", line {frame.line}, in {frame.function}')
            lines += [f"    {frame.code}"] if frame.code else []
        lines += (line for line in traceback.message if not _RULER.fullmatch(line))
        lines += ["", traceback.sequel, ""] if traceback.sequel else []
    return "\n".join(lines) + "\n"


def _is_numbered(frame: QuotedFrame, quoted: re.Match[str]) -> bool:
    return len(quoted["line"]) < 10 and (bool(frame.quoted) or not frame.line or int(quoted["line"]) <= frame.line)


def _frame(line: str) -> QuotedFrame | None:
    found = next(filter(None, (header.fullmatch(line[:1000]) for header in _HEADERS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    function = parts.get("function") or "<module>"
    return QuotedFrame(
        parts["file"], int((parts.get("line") or "0")[:9]), "<module>" if "cell line" in function else function
    )
