"""`torch.load` reads a file with no handler for its failure and no check of the file's integrity.

A download or a save that was cut short fails with `failed finding central directory`, an empty file with `EOFError`,
and a Git LFS pointer or a saved web page with `Weights only load failed`. None of these names the file, so a script
that loads several leaves you guessing. A file with a changed byte loads without any error, with wrong weights.

`os.path.exists` and `weights_only=True` validate nothing. A `try` that catches the failure, or an earlier checksum or
`zipfile` test of the same path, silences the rule.

## Wrong
```python
import torch

state = torch.load("best.pt")
```

## Right
```python
import torch

try:
    state = torch.load("best.pt")
except Exception as error:
    raise RuntimeError("best.pt cannot be loaded") from error
```

## Fix
Load through a small helper that is written into the file and needs nothing but the standard library. It passes on
every argument and returns the same for every good file, so it is safe. For a bad file it raises an error that names
the file and the damage. To verify the checksums it reads a zip checkpoint one more time.
"""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from trainlint.findings import Edit, Fix, Severity
from trainlint.scripts.engine.trace import Call, Try, With
from trainlint.scripts.engine.values import Value, objects
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.order import may_precede
from trainlint.scripts.model.paths import is_stream, same_path
from trainlint.scripts.model.program import Program, made_by, once
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place, Source

_CATCHES_DAMAGE = frozenset(
    ("BaseException", "Exception", "RuntimeError", "EOFError", "OSError", "IOError", "UnpicklingError", "PickleError")
)
_CHECKS = re.compile(r"(?i)zipfile|integrity|verif|validat|checksum|md5|sha\d|crc|hash")
_HELPER_NAME = "load_checked"
_HELPER_DOCSTRING = '"""torch.load, but a damaged file raises an error that names it."""'
# Runs on Python 3.6, which clusters still have. A checksum of 0 is what torch writes when told to compute none.
_HELPER_BODY = """\
if not isinstance(f, (str, os.PathLike)) or not os.path.isfile(f):
    return LOAD(f, *args, **kwargs)
try:
    with zipfile.ZipFile(f) as archive:
        bad = archive.testzip()
        changed = bad is not None and archive.getinfo(bad).CRC != 0
except Exception:  # not a whole zip: the old format, or damage that the load reports
    changed = False
if changed:
    raise RuntimeError(f"{f} is damaged: the checksum of {bad} is wrong")
try:
    return LOAD(f, *args, **kwargs)
except Exception as error:
    with open(f, "rb") as file:
        head = file.read(32)
    if not head:
        problem = "is empty"
    elif head.startswith(b"version https://git-lfs"):
        problem = "is a Git LFS pointer: run `git lfs pull`"
    elif head[8:10] == b'{"':
        problem = "is a safetensors file"
    elif head.lstrip().startswith(b"<"):
        problem = "is a web page, not a checkpoint"
    elif head.startswith(b"PK") and not zipfile.is_zipfile(f):
        problem = "is cut short"
    else:  # keep the error's type for whoever catches it
        error.args = (f"{f} cannot be loaded: {error}",)
        raise
    raise RuntimeError(f"{f} {problem}") from error"""


def check(program: Program) -> Iterator[Report]:
    for load in program.named(torch.LOAD):
        path = load.argument(0, "f")
        if path is None or is_stream(path) or _is_handled(load) or _is_checked(program, load, path):
            continue
        written = load.argument_place(0, "f")
        yield Report(
            load,
            Severity.INFO,
            f"If {written.quote if written else 'this file'} is cut short or is no checkpoint, the error will not "
            "name the file, and a changed byte loads without any error.",
            fixes=[load_through_helper(load)],
        )


def _is_handled(load: Call) -> bool:
    function = load.scope.function
    if function is not None and _HELPER_DOCSTRING in function.place.code:
        return True
    managers = (manager for block in load.block.around(With) for manager in block.managers)
    if any(made_by(manager, "contextlib.suppress") for manager in managers):
        return True
    return any(block.catches & _CATCHES_DAMAGE for block in load.block.around(Try))


def _is_checked(program: Program, load: Call, path: Value) -> bool:
    hashes = any(may_precede(call, load) for call in program.named_under("hashlib.", "zlib.crc32"))
    reads = [*program.named("builtins.open"), *program.methods("open", "read_bytes")] if hashes else []
    return any(
        same_path(one, path)
        for call in (*reads, *_checks(program))
        if call.index < load.index
        for one in (*call.arguments, *(objects(call.receiver) if call.receiver else ()))
    )


@once
def _checks(program: Program) -> list[Call]:
    """The calls that were not followed, and whose names speak of checking."""
    names = {
        call: call.skipped.name if call.skipped else call.name or call.method or getattr(call.callee, "name", "")
        for call in program.calls
        if not call.followed
    }
    checking = set(filter(_CHECKS.search, set(names.values())))
    return [call for call, name in names.items() if name in checking]


def load_through_helper(load: Call) -> Fix | None:
    if not isinstance(load.node, ast.Call) or load.argument_place(0, "f") is None:
        return None
    source = load.source
    helpers = (node for node in source.tree.body if isinstance(node, ast.FunctionDef))
    name = next((node.name for node in helpers if _HELPER_DOCSTRING in source.code(node)), None)
    added = []
    if name is None:
        name = _HELPER_NAME
        while name in source.text and re.search(rf"\b{name}\b", source.text):
            name += "_"
        added = [source.remember(_helper, lambda: _helper(source, name))]
    call = edits.replace(Place(source, load.node.func), name)
    return edits.fix("Load through a helper that names a damaged file", *added, call, safe=True)


def _helper(source: Source, name: str) -> Edit:
    others = (node for node in source.tree.body if not isinstance(node, (ast.Import, ast.ImportFrom)))
    first_use = next((node.lineno for node in others if re.search(r"load\w*\s*\(", source.code(node))), None)
    line = edits.line_after_imports(source, first_use or len(source.lines))
    loader = edits.imported_name(source, torch.LOAD, line)
    modules = [module for module in ("os", "zipfile") if edits.imported_name(source, module, line) != module]
    imports = [f"import {module}" for module in (modules if loader else [*modules, "torch"])]
    body = [_HELPER_DOCSTRING, *imports, *[""] * bool(imports), *_HELPER_BODY.split("\n")]
    unit = edits.indent_unit(source)
    body = [one and unit + one.replace("    ", unit).replace("LOAD", loader or torch.LOAD) for one in body]
    spacing = [""] * (2 - len(list(takewhile(lambda text: not text.strip(), source.lines[line - 1 :]))))
    return edits.insert_lines(source, line, ["", "", f"def {name}(f, *args, **kwargs):", *body, *spacing])
