"""Turns a rule off in a settings file by one insertion, so that its comments and layout stay."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trainlint.editing.comments import Insertion, newline_of
from trainlint.settings import FILE_NAMES
from trainlint.workspace.files import Workspace
from trainlint.workspace.walking import project_root

_OWN, _SHARED = FILE_NAMES
_LIST = re.compile(r"""ignore["']?[ \t]*=[ \t]*\[(?:[ \t]*(?:#[^\r\n]*)?(?P<line>\r?\n)(?P<indent>[ \t]*))?""")
_HEADER = re.compile(r"^[ \t]*\[[^\]\n]*trainlint[\"' \t]*\][^\r\n]*", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?:[ \t]*#.*\n)*")


def project_folder(script: Path, opened: Path | None) -> Path:
    """The nearest folder with `.git` or `pyproject.toml`, or else the one that is `opened` in the editor."""
    root = project_root(script)
    return root if opened is None or any(os.path.exists(root / mark) for mark in (".git", _SHARED)) else opened


def settings_file(script: Path, root: Path, workspace: Workspace) -> Path:
    """The settings file that applies to the script, or else the one to create in the project's `root`."""
    for folder in script.parents:
        if os.path.isfile(folder / _OWN):
            return folder / _OWN
        if re.search(r"^[^#\n]*\btool\W+trainlint\b", workspace.read_text(folder / _SHARED) or "", re.MULTILINE):
            return folder / _SHARED
    return root / (_SHARED if os.path.isfile(root / _SHARED) else _OWN)


def turned_off(path: Path, text: str, rule: str) -> Insertion | None:
    """The insertion that adds the rule to `ignore`. None if every candidate would change something else too."""
    wanted = _parsed(text)
    if wanted is None:
        return None
    table: Any = wanted
    for key in ("tool", "trainlint") if path.name == _SHARED or list(wanted) == ["tool"] else ():
        table = table.setdefault(key, {}) if isinstance(table, dict) else None
    ignored = table.setdefault("ignore", []) if isinstance(table, dict) else None
    if not isinstance(ignored, list) or rule in ignored:
        return None
    ignored.insert(0, rule)
    candidates = _candidates(text, f'"{rule}"')
    return next(
        (one for one in candidates if _parsed(text[: one.offset] + one.text + text[one.offset :]) == wanted), None
    )


def _candidates(text: str, name: str) -> Iterator[Insertion]:
    newline, setting = newline_of(text), f"ignore = [{name}]"
    for found in _LIST.finditer(text):
        if found["line"]:
            yield Insertion(found.end("line"), f"{found['indent'] or '    '}{name},{newline}")
        else:
            yield Insertion(found.end(), name if text.startswith("]", found.end()) else f"{name}, ")
    for found in _HEADER.finditer(text):
        yield Insertion(found.end(), newline + setting)
    comments = _LEADING_COMMENTS.match(text)
    yield Insertion(comments.end() if comments else 0, setting + newline)
    gap = newline * (0 if not text else 1 if text.endswith("\n") else 2)
    yield Insertion(len(text), f"{gap}[tool.trainlint]{newline}{setting}{newline}")


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return None
