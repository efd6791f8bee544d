"""The YAML and JSON files that a script plainly loads, as values."""

import json

from trainlint.scripts.engine.logic import text_of
from trainlint.scripts.engine.machine import MAX_MEMBERS, Machine
from trainlint.scripts.engine.values import Attribute, Const, Mapping, Operation, Result, Unknown, Value

MAX_CHARACTERS = 100_000
MAX_VALUES = 5_000  # YAML's aliases let a small file stand for any number of them
MAX_DEPTH = 12
MAX_PATH_STEPS = 12


def path_of(value: Value | None, steps: int = MAX_PATH_STEPS) -> str | None:
    """The path behind a string, a `pathlib.Path`, an open file, or the text read from one."""
    if value is None or not steps:
        return None
    if isinstance(value, Result):
        call = value.made_by
        if call.name in ("builtins.open", "builtins.str") or (call.name == "pathlib.Path" and len(call.args) == 1):
            return path_of(call.argument(0, "file"), steps - 1)
        if call.method in ("read", "read_text", "read_bytes", "open", "resolve", "absolute"):
            return path_of(call.receiver, steps - 1)
    if isinstance(value, Attribute) and value.name == "parent":
        return (inner := path_of(value.base, steps - 1)) and f"{inner}/.."
    if isinstance(value, Operation) and value.operator == "Div":
        folder, name = (path_of(part, steps - 1) for part in value.inputs)
        return folder and name and f"{folder}/{name}"
    return text_of(value)


def load(m: Machine, name: str | None) -> Mapping | None:
    found = m.world.read_data(m.main.path, name) if name and name.endswith((".yaml", ".yml", ".json")) else None
    if found is None or len(found[1]) > MAX_CHARACTERS:
        return None
    path, text = found
    data = _parse(text, is_json=path.suffix == ".json")
    value = _convert(m, data, path.name, (), [MAX_VALUES])
    return value if isinstance(value, Mapping) else None


def _parse(text: str, *, is_json: bool) -> object:
    import yaml  # only scripts that load a configuration pay for it

    try:
        return json.loads(text) if is_json else yaml.safe_load(text)
    except (ValueError, RecursionError, yaml.YAMLError):
        return None


def _convert(m: Machine, data: object, file: str, keys: tuple[str, ...], budget: list[int]) -> Value:
    budget[0] -= 1
    if budget[0] < 0 or len(keys) > MAX_DEPTH:
        return Unknown()
    if isinstance(data, dict):
        entries = {key: _convert(m, value, file, (*keys, str(key)), budget) for key, value in data.items()}
        return Mapping(entries, m.block, is_open=True)  # another run brings another file
    if isinstance(data, list) and len(data) <= MAX_MEMBERS:
        items = {i: _convert(m, value, file, (*keys, str(i)), budget) for i, value in enumerate(data)}
        return Mapping(dict(items.items()), m.block, is_open=True)
    if data is None or isinstance(data, (int, float)) or (isinstance(data, str) and "${" not in data):
        return Const(data, certain=False, label=f"`{'.'.join(keys)}` in {file}")
    return Unknown(".".join(keys))
