"""A script does not parse, so Python does not start it.

The finding is at the first such place. trainlint sets aside what does not parse and checks the rest, so other faults of
the file may be hidden until this one is mended.

It is an info for Python 2, for a notebook's cell, and for an f-string that Python 3.12 may accept when trainlint itself
runs on 3.11. The rule is for the command line: an editor has its own check of the syntax.

## Wrong
```python
model = torch.nn.Linear(4, 2
print(model)
```

## Right
```python
model = torch.nn.Linear(4, 2)
print(model)
```
"""

import re
import sys
import warnings

from trainlint.findings import Finding, RuleInfo, Severity
from trainlint.scripts.syntax.dialects import NEWER, PYTHON_2
from trainlint.scripts.syntax.recovery import Fault
from trainlint.scripts.syntax.source import Source

_PAGE = (__doc__ or "").strip()
INFO = RuleInfo("syntax-error", "script", _PAGE.partition("\n")[0], False, _PAGE)

# An f-string that ends, or whose line ends, inside braces.
_OPEN_F_STRING = re.compile(r"""(?i)(?<!\w)(?:r?f|fr)(["'])(?:(?!\1).)*\{(?:(?!\1)[^}])*(?:\1|$)""")


def syntax_error(source: Source) -> Finding | None:
    faults = [one for one in source.faults if one.kind != NEWER] if source.faults else _compile(source)
    if not faults:
        return None
    fault = next((one for one in faults if one.kind != PYTHON_2 and not _may_be_valid(source, one)), faults[0])
    reason = fault.message.rstrip(".")
    if fault.kind == PYTHON_2:
        severity, message = Severity.INFO, f"This is Python 2, and Python 3 does not start it: {reason}."
    elif _may_be_valid(source, fault):
        severity, message = Severity.INFO, f"This may need Python 3.12. trainlint runs on 3.11, which says: {reason}."
    elif source.path.suffix == ".ipynb":
        severity, message = Severity.INFO, f"This cell cannot run: {reason}."
    else:
        severity, message = Severity.ERROR, f"Python cannot start this script: {reason}."
    if source.holes:
        count = len(source.holes)
        message += " This statement was not checked." if count == 1 else f" {count} statements were not checked."
    text, start = source.lines[fault.line - 1], source.line_start(fault.line)
    column = min(fault.column - 1, max(len(text) - 1, 0))
    return Finding(source.path, INFO.name, severity, message, source.index.span(start + column, start + len(text)))


def _compile(source: Source) -> list[Fault]:
    """The faults that only the compiler finds, such as `return` outside a function. Nothing is run."""
    if source.refusal or source.path.suffix == ".ipynb":  # a cell may `await` outside a function
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source.tree, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return [Fault(error.lineno or 1, error.offset or 1, error.msg)]
    except (RecursionError, MemoryError):
        pass  # the tree is deeper than this process can take, which is no fault of its syntax
    return []


def _may_be_valid(source: Source, fault: Fault) -> bool:
    """Python 3.12 allows an f-string's own quote, a backslash and a line break between its braces."""
    if sys.version_info >= (3, 12):
        return False
    starts = (line for line, text in source.holes.items() if line <= fault.line <= line + text.count("\n"))
    statement = source.holes.get(next(starts, 0), source.lines[fault.line - 1])
    return fault.message.startswith("f-string") or any(map(_OPEN_F_STRING.search, statement.split("\n")))
