"""Reads the versions that a project asks for, from requirement files, lock files and inline script metadata."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from trainlint.messages import Message
from trainlint.scripts.libraries.distributions import import_name
from trainlint.text import LINE_END

# The first group that limits a library's version is trusted.
FILE_GROUPS = (
    (".venv/pyvenv.cfg", "venv/pyvenv.cfg"),
    (".python-version",),
    ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"),
    ("requirements.txt", "environment.yml", "environment.yaml"),
    ("pyproject.toml", "setup.py"),
)
_MORE_REQUIREMENTS = ("requirement*.txt", "env*.y*ml", "conda*.y*ml")
# Of the files in a folder `requirements`, which come last.
_FOR_RUNNING = re.compile(r"(?!.*(?:docs?|(?<![a-z])(?:test(?:s|ing)?|lint|ci|optional|extras?))(?![a-z])).*\.txt")

_REQUIREMENT = re.compile(r"\s*(?:[\w-]+::)?([A-Za-z][\w.-]*) *(?:\[[^\]]*\])? *\(?([^;#\\)]*?)(?:\s--|[;#\\)]|\s*$)")
_WHEEL = re.compile(r"[^#]*?/(\w+)-(\d[\w.]*)[^/\s]*\.whl")
_SCRIPT_METADATA = re.compile(r"(?m)^# /// script\r?\n((?:#.*\n)+?)# ///\r?$")


class Pin(NamedTuple):
    library: str  # as it is imported
    name: str  # as the file spells it
    specifiers: str
    path: Path


class PinFile(NamedTuple):
    path: Path
    pins: list[Pin]
    problem: Message | None = None  # why it was not read


def pin_files(
    folder: Path, names_in: Callable[[Path], Collection[str]], read: Callable[[Path], str | None]
) -> list[list[PinFile]]:
    """Each group's files that have pins or a problem."""
    names = names_in(folder)
    parts = sorted(names_in(folder / "requirements")) if "requirements" in names else []
    more = sorted(name for name in names if any(fnmatch(name, pattern) for pattern in _MORE_REQUIREMENTS))
    groups = []
    for group in (*FILE_GROUPS, [f"requirements/{name}" for name in parts if _FOR_RUNNING.fullmatch(name)]):
        paths = [folder / name for name in dict.fromkeys((*group, *(more if "requirements.txt" in group else ())))]
        files = []
        for path in paths:
            if (text := read(path)) is None:
                is_there = path.parent == folder and path.name in names
                files += [PinFile(path, [], Message("it cannot be read as text"))] * is_there
                continue
            files.append(_read(path, text := LINE_END.sub("\n", text)))
            included = re.findall(r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\w[\w./-]*)", text)
            paths += [path.parent / name for name in included if ".." not in name and path.parent / name not in paths]
        groups.append([one for one in files if one.pins or one.problem])
    return groups


def inline_pins(script: Path, text: str) -> PinFile | None:
    """Those of a `# /// script` comment, which `uv run` installs."""
    found = _SCRIPT_METADATA.search(text) if "# /// script" in text else None
    lines_above = "\n" * text.count("\n", 0, found.start()) if found else ""  # so that an error has the script's line
    return found and _read(script, f"{lines_above}[project]\n" + re.sub(r"(?m)^#", "", found[1]), is_inline=True)


@lru_cache(maxsize=256)
def _read(path: Path, text: str, *, is_inline: bool = False) -> PinFile:
    """Most files are only searched, which is much faster. One that gives nothing is parsed, to find out why."""
    try:
        pairs = list(_from_toml(text) if is_inline else _search(path, text))
        if not pairs and path.name == "Pipfile.lock":
            json.loads(text)
        elif not pairs and path.name in FILE_GROUPS[2]:
            pairs = list(_from_toml(text))
        elif not pairs and path.suffix in (".yml", ".yaml"):
            pairs = list(_from_yaml(text))
    except (ValueError, RecursionError) as error:
        return PinFile(path, [], Message("it does not parse ({reason})", reason=str(error)))
    return PinFile(path, [Pin(import_name(name), name, specifiers, path) for name, specifiers in pairs])


def _search(path: Path, text: str) -> Iterable[tuple[str, str]]:
    pairs: Iterable[tuple[str, str]]
    if path.name in ("pyvenv.cfg", ".python-version"):
        pairs = (("python", one) for one in re.findall(r"(?m)^(?:version(?:_info)? *= *|cpython[-@])?(3\.\d+)", text))
    elif path.name == "Pipfile.lock":
        pairs = re.findall(r'"([\w.-]+)": \{[^{}]*"version": "([^"]+)"', text)
    elif path.name in FILE_GROUPS[2]:
        pairs = ((name, f"=={one}") for name, one in re.findall(r'(?m)^name = "(.+)"\nversion = "(.+)"', text))
    elif path.suffix == ".toml":
        pairs = _from_toml(text)
    elif path.suffix == ".py":
        required = re.search(r"(?s)install_requires *= *\[(.*?)\]\s*[,)\n]", re.sub(r"#.*", "", text))
        pairs = _from_lines(re.findall(r"""["']([^"'\n]+)["']""", required[1] if required else ""))
    else:
        pairs = _from_lines(
            re.findall(r"(?m)^ *- *[\"']?([^\"'\n]*)", text) if path.suffix != ".txt" else text.split("\n")
        )
    return pairs


def _from_lines(lines: Iterable[object]) -> Iterator[tuple[str, str]]:
    for line in (line[:300] for line in lines if isinstance(line, str)):
        if wheel := _WHEEL.match(line):
            yield wheel[1], f"=={wheel[2]}"
        elif found := _REQUIREMENT.match(line):
            yield found[1], found[2]


def _from_yaml(text: str) -> Iterator[tuple[str, str]]:
    import yaml

    try:
        listed = _entry(yaml.load(text, yaml.BaseLoader), list, "dependencies")
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or str(error).partition("\n")[0]) from None
    return _from_lines([*listed, *(line for one in listed for line in _entry(one, list, "pip"))])


def _from_toml(text: str) -> Iterator[tuple[str, str]]:
    import tomllib

    document = tomllib.loads(text)
    yield from _from_lines(_entry(document, list, "project", "dependencies"))
    if python := _entry(document, str, "project", "requires-python"):
        yield "python", python
    for name, wanted in _entry(document, dict, "tool", "poetry", "dependencies").items():
        yield name, _entry(wanted, str) or _entry(wanted, str, "version")


def _entry(table: object, kind: type, *keys: str) -> Any:
    """The value under a path of keys. It is empty if it is missing or of another kind."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, kind) else kind()
