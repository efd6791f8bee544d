"""Values that name a file."""

import re

from trainlint.scripts.engine.values import Const, Operation, Result, Value, objects

_STREAM_NAME = re.compile(r"(?i)^(f|fp|fh|fd|fin|reader|handle)$|buf|stream|bytes|file_?obj|file_?like|^io$")
_SAME_PATH = ("builtins.str", "os.fspath", "pathlib.Path")
_MAX_STEPS = 6


def is_stream(value: Value) -> bool:
    """Whether a value is an open file or a buffer, and not a path."""
    for one in objects(value):
        call = one.made_by
        name = (call.name.rpartition(".")[2] or call.method) if call else getattr(one, "name", "")
        if name in ("open", "BytesIO", "extractfile", "urlopen") or _STREAM_NAME.search(name):
            return True
        if call and call.name.startswith("tempfile.") and name.endswith("File"):
            return True
    return False


def _bare(value: Value) -> Value:
    while isinstance(value, Result) and value.made_by.name in _SAME_PATH and len(value.made_by.args) == 1:
        value = value.made_by.args[0]
    return value


def same_path(one: Value, other: Value, steps: int = _MAX_STEPS) -> bool:
    """Whether two values are the same string, or are computed in the same way from the same things."""
    one, other = _bare(one), _bare(other)
    if one is other:
        return True
    if isinstance(one, Const) and isinstance(other, Const):
        return one.value == other.value
    if isinstance(one, Result) and isinstance(other, Result):
        alike = one.made_by.method == other.made_by.method
    else:
        alike = isinstance(one, Operation) and isinstance(other, Operation) and one.operator == other.operator
    pairs = zip(one.inputs, other.inputs, strict=False)
    return alike and steps > 0 and len(one.inputs) == len(other.inputs) and all(same_path(*p, steps - 1) for p in pairs)
