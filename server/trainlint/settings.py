"""Settings: their meaning, their checking, and where a file gets them from."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from trainlint.errors import InputError, unknown_name
from trainlint.findings import Severity
from trainlint.workspace.files import Workspace
from trainlint.workspace.patterns import Patterns, slowness

FILE_NAMES = ("trainlint.toml", "pyproject.toml")
KEYS = ("select", "ignore", "worker-threshold", "exclude", "severity")

# Called only when a rule is named, since the names cost the import of every analyser.
RuleNames = Callable[[], Collection[str]]


@dataclass(frozen=True, slots=True)
class Exclusion:
    """Patterns as in `.gitignore`, relative to a folder."""

    folder: Path
    patterns: tuple[str, ...]

    def covers(self, path: Path, is_folder: bool) -> bool:
        if path == self.folder or not path.is_relative_to(self.folder):
            return False
        return _matcher(self.patterns).covers(os.fsencode(path.relative_to(self.folder).as_posix()), is_folder)

    def problems(self) -> list[InputError]:
        """The patterns that have run out of time so far."""
        return [InputError(f"exclude: {slowness(one)}", self.folder) for one in _matcher(self.patterns).too_slow]


@dataclass(frozen=True, slots=True)
class Settings:
    """None stands for "not set"."""

    select: frozenset[str] | None = None
    ignore: frozenset[str] = frozenset()
    worker_threshold: int | None = None
    exclude: tuple[Exclusion, ...] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict, hash=False)

    def __contains__(self, rule: object) -> bool:
        """Whether the rule is on."""
        return rule not in self.ignore and (self.select is None or rule in self.select)

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        return any(exclusion.covers(path, is_folder) for exclusion in self.exclude)

    def under(self, top: "Settings") -> "Settings":
        """These settings with others laid over them. A rule that the upper ones select is on, whatever lies below."""
        return Settings(
            select=self.select if top.select is None else top.select,
            ignore=top.ignore | (self.ignore if top.select is None else frozenset()),
            worker_threshold=self.worker_threshold if top.worker_threshold is None else top.worker_threshold,
            exclude=self.exclude + top.exclude,
            severity={**self.severity, **top.severity},
        )


class SettingsFiles:
    """Finds the nearest settings file above a folder, and reads it once."""

    def __init__(self, workspace: Workspace, rule_names: RuleNames) -> None:
        self._workspace = workspace
        self._rule_names = rule_names
        self._by_folder: dict[Path, Settings | InputError] = {}

    def for_folder(self, start: Path) -> Settings | InputError:
        found: Settings | InputError | None = None
        passed = []
        for folder in (start, *start.parents):
            passed.append(folder)
            found = self._by_folder[folder] if folder in self._by_folder else self._read(folder)
            if found is not None:
                break
        if found is None:
            found = Settings()
        self._by_folder.update(dict.fromkeys(passed, found))
        return found

    def _read(self, folder: Path) -> Settings | InputError | None:
        for path in (folder / name for name in FILE_NAMES):
            try:
                if os.path.isfile(path) and (table := self._table(path)) is not None:
                    return parse(table, folder, self._rule_names)
            except InputError as error:
                return InputError(error.reason, path)
        return None

    def _table(self, path: Path) -> object:
        shared = path.name == "pyproject.toml"
        is_optional = shared and os.access(path, os.R_OK)  # one that is closed to us may hold exclusions
        text = self._workspace.read_text(path) if is_optional else self._workspace.text(path)
        if text is None or (shared and "trainlint" not in text):  # another tool's faults are not ours to report
            return None
        import tomllib

        try:
            document = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}{_line_at_fault(text, str(error))}") from error
        tool = document.get("tool")
        if isinstance(tool, dict) and "trainlint" in tool and (shared or len(document) == 1):
            return tool["trainlint"]
        if not shared:
            return document
        for name, table in document.items():
            if name == "trainlint" or (name.lower() in ("tool", "tools") and "trainlint" in _keys(table)):
                wrong = name if name == "trainlint" else f"{name}.trainlint"
                raise InputError(f"the settings belong under [tool.trainlint], not [{wrong}]")
        return None


def parse(table: object, folder: Path, rule_names: RuleNames) -> Settings:
    """Check a table of settings, from a file or an editor. Raises InputError."""
    if not isinstance(table, dict):
        raise InputError("the settings must be a table of keys and values")
    settings = Settings()
    for key, value in table.items():
        match key:
            case "select":
                settings = replace(settings, select=known_rules(_strings(key, value), key, rule_names))
            case "ignore":
                settings = replace(settings, ignore=known_rules(_strings(key, value), key, rule_names))
            case "worker-threshold":
                if type(value) is not int or value < 1:
                    raise InputError(f"{key} must be a whole number, 1 or more, not {value!r}")
                settings = replace(settings, worker_threshold=value)
            case "exclude":
                settings = replace(settings, exclude=_exclusions(_strings(key, value), folder))
            case "severity":
                settings = replace(settings, severity=_severities(value, rule_names))
            case _:
                raise InputError(unknown_name("setting", key, KEYS, f"the settings are {', '.join(KEYS)}"))
    return settings


def known_rules(names: Iterable[str], where: str, rule_names: RuleNames) -> frozenset[str]:
    """Raises InputError for the first name that is no rule."""
    given = list(names)
    for name in given:
        if name not in rule_names():
            raise InputError(f"{where}: {unknown_name('rule', name, rule_names(), '`trainlint rules` lists them')}")
    return frozenset(given)


def _line_at_fault(text: str, complaint: str) -> str:
    """Quoted, since the fault is often a character that cannot be seen, such as a no-break space."""
    place = re.search(r"at line (\d+),", complaint)
    return "" if place is None else ": " + repr(text.split("\n")[int(place[1]) - 1].rstrip("\r")[:80])


def _keys(table: object) -> Collection[object]:
    return table if isinstance(table, dict) else ()


def _strings(key: str, value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(f'{key} must be a list of strings, as in ["a", "b"], not {value!r}')
    return value


def _severities(value: object, rule_names: RuleNames) -> dict[str, Severity]:
    if not isinstance(value, dict):
        raise InputError(f'severity must be a table, as in {{ unvalidated-load = "warning" }}, not {value!r}')
    known_rules(value, "severity", rule_names)
    levels = [level.value for level in Severity]
    for rule, level in value.items():
        if level not in levels:
            otherwise = f"use {', '.join(levels)}, or turn the rule off with ignore"
            raise InputError(f"severity of {rule}: {unknown_name('level', str(level), levels, otherwise)}")
    return {rule: Severity(level) for rule, level in value.items()}


def _exclusions(patterns: list[str], folder: Path) -> tuple[Exclusion, ...]:
    if not patterns:
        return ()
    # `./old` is what a shell completes to, and in `.gitignore` it would match nothing.
    exclusion = Exclusion(folder, tuple(p[1:] if p.startswith("./") else p for p in patterns))
    if invalid := _matcher(exclusion.patterns).invalid():
        raise InputError(f"exclude: not a valid pattern: {invalid[0][:80]!r}")
    return (exclusion,)


@cache
def _matcher(patterns: tuple[str, ...]) -> Patterns:
    return Patterns(pattern.encode(errors="replace") for pattern in patterns)
