"""A report or an outcome as JSON's values and back, to carry it from one process to another without pickle."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from trainlint import findings
from trainlint.errors import InputError

_CONTAINERS: dict[str, type] = {one.__name__: one for one in (tuple, list, set)}
_CLASSES = {name: value for name, value in vars(findings).items() if isinstance(value, type)}


def packed(value: object) -> object:
    """Whatever is not a plain value becomes a list that starts with the name of its class."""
    if isinstance(value, Path):
        return ["Path", str(value)]
    if isinstance(value, InputError):
        return ["InputError", value.reason, packed(value.path)]
    if isinstance(value, findings.Severity | findings.Role):
        return [type(value).__name__, value.value]
    if isinstance(value, tuple | list | set):
        return [type(value).__name__, *map(packed, value)]
    if is_dataclass(value):
        return [type(value).__name__, *(packed(getattr(value, field.name)) for field in fields(value))]
    return value


def unpacked(value: object, *classes: type) -> Any:
    """`classes` are those in it that are not of `findings`."""
    known = _CLASSES | {one.__name__: one for one in (InputError, *classes)}

    def unpack(value: object) -> Any:
        if not isinstance(value, list):
            return value
        name, *parts = map(unpack, value)
        return _CONTAINERS[name](parts) if name in _CONTAINERS else known[name](*parts)

    return unpack(value)
