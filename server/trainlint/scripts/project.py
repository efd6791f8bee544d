"""A project's scripts: parsed once, walked once for each program, and walked again only when a file of it changes."""

import gc
import logging
import os.path
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from trainlint.findings import Finding, Related, Severity, Span
from trainlint.scripts.engine.trace import Detached
from trainlint.scripts.engine.walk import walk
from trainlint.scripts.frameworks import LIBRARY
from trainlint.scripts.import_graph import ImportGraph
from trainlint.scripts.model.program import Options, Program
from trainlint.scripts.rules import Report, all_rules
from trainlint.scripts.syntax.ignores import Ignores
from trainlint.scripts.syntax.source import Place, Source

_log = logging.getLogger(__name__)
_TRAINS = re.compile(r"torch|paddle|backward")


class Files(Protocol):
    def read_text(self, path: Path) -> str | None:
        """Decoded, with line ends untouched. None where it cannot be read."""

    def scripts_under(self, root: Path) -> Sequence[Path]: ...


class _Found(NamedTuple):
    finding: Finding
    statement: Span
    assumed_uncalled: tuple[Place, ...]  # it was found with these functions' callers taken as unknown


@dataclass
class _Outcome:
    """What is kept of one program."""

    files: set[Path]
    found: list[_Found] = field(default_factory=list)
    reached: set[Place] = field(default_factory=set)


class Project:
    def __init__(self, root: Path, files: Files, options: Options) -> None:
        self._root = root
        self._files = files
        self._options = options
        self._graph: ImportGraph | None = None
        self._named: set[Path] = set()
        self._texts: dict[Path, str | None] = {}
        self._sources: dict[Path, Source] = {}
        self._outcomes: dict[Path, _Outcome] = {}
        self._data_files: set[Path] = set()

    def check(self, paths: Sequence[Path], rules: Container[str] | None = None) -> list[Finding]:
        """The findings in these files, each as its own program and as a part of the scripts that import it."""
        if not self._named.issuperset(paths):
            self._named.update(paths)
            if self._graph is not None and not self._graph.scripts.issuperset(paths):
                self._start_over()
        findings = (finding for path in paths for finding in self._check_one(path))
        return [finding for finding in findings if rules is None or finding.rule in rules]

    def invalidate(self, path: Path) -> None:
        """A file was changed, created or deleted."""
        self._texts.pop(path, None)
        self._sources.pop(path, None)
        self._outcomes = {main: outcome for main, outcome in self._outcomes.items() if path not in outcome.files}
        if self._graph is not None and path.suffix == ".py":
            if (path in self._graph.scripts) != (self._text(path) is not None):
                self._start_over()
            elif self._graph.refresh(path):
                self._outcomes.clear()

    def dependencies(self, path: Path) -> frozenset[Path]:
        """The files on which the findings of a file rest."""
        mains = [path, *self._imports().callers(path)]
        read = (self._outcomes[main].files if main in self._outcomes else () for main in mains)
        return frozenset().union(*read, *map(self._imports().closure, mains))

    # What the engine asks of the project.

    def find_module(self, importer: Path, name: str, level: int) -> Path | None:
        return self._imports().find(importer, name, level)

    def source(self, path: Path) -> Source | None:
        if path not in self._sources:
            if path not in self._imports().scripts or (text := self._text(path)) is None:
                return None
            self._sources[path] = Source(path, text)
        return self._sources[path]

    def read_data(self, script: Path, name: str) -> tuple[Path, str] | None:
        for folder in (script.parent, self._root):
            path = Path(os.path.normpath(folder / name))
            if path.is_relative_to(self._root) and "\0" not in name:
                self._data_files.add(path)
                if (text := self._text(path)) is not None:
                    return path, text
        return None

    def _text(self, path: Path) -> str | None:
        if path not in self._texts:
            self._texts[path] = self._files.read_text(path)
        return self._texts[path]

    def _start_over(self) -> None:
        self._graph = None
        self._outcomes.clear()

    def _imports(self) -> ImportGraph:
        if self._graph is None:
            named = (path for path in self._named if self._text(path) is not None)
            scripts = {*self._files.scripts_under(self._root), *named}
            self._graph = ImportGraph(self._root, scripts, lambda path: self._text(path) or "")
        return self._graph

    def _check_one(self, path: Path) -> list[Finding]:
        outcomes = [self._outcome(main) for main in (*self._imports().callers(path), path)]
        here = [found for outcome in outcomes for found in outcome.found if found.finding.path == path]
        ignores = Ignores((here and self._text(path)) or "")
        kept: dict[tuple[str, Span], Finding] = {}
        for finding, statement, assumed_uncalled in sorted(here, key=lambda one: list(Severity).index(one[0].severity)):
            called = any(function in outcome.reached for function in assumed_uncalled for outcome in outcomes)
            if not called and not ignores.covers(finding.rule, finding.span, statement):
                kept.setdefault((finding.rule, finding.span), finding)
        return sorted(kept.values(), key=lambda finding: (finding.span, finding.rule))

    def _outcome(self, main: Path) -> _Outcome:
        if main not in self._outcomes:
            files = self._imports().closure(main)
            outcome = self._outcomes[main] = _Outcome(set(files))
            if any(_TRAINS.search(self._text(path) or "") for path in files) and (source := self.source(main)):
                self._data_files = outcome.files
                self._analyse(source, outcome)
        return self._outcomes[main]

    def _surroundings(self, main: Path, outcome: _Outcome) -> list[str]:
        """The text of every file that can be in one process with a script."""
        graph = self._imports()
        files = {path for script in (main, *graph.callers(main)) for path in graph.closure(script)}
        outcome.files |= files
        return [self._text(path) or "" for path in files]

    def _analyse(self, main: Source, outcome: _Outcome) -> None:
        try:
            with _collector_paused():
                trace = walk(main, self, LIBRARY)
        except RecursionError:
            _log.warning("%s was not analysed: its code is nested too deeply", main.path)
            return
        except Exception:
            _log.exception("trainlint failed on %s", main.path)
            return
        outcome.reached = trace.reached
        program = Program(trace, self._options, lambda: self._surroundings(main.path, outcome))
        for rule in all_rules():
            try:
                outcome.found += [_found(rule.info.name, report) for report in rule.check(program)]
            except Exception:
                _log.exception("the rule %s failed on %s", rule.info.name, main.path)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A walk makes many objects and frees none, so that collecting during one only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _found(rule: str, report: Report) -> _Found:
    event = report.event
    source, node = report.place or event.place
    places = dict.fromkeys(report.related)
    related = tuple(Related(place.source.path, place.source.span(place.node), text) for place, text in places)
    fixes = tuple(fix for fix in report.fixes if fix is not None)
    finding = Finding(source.path, rule, report.severity, report.message, source.span(node), related, fixes)
    statement = source.span(event.statement) if source is event.source else finding.span
    return _Found(finding, statement, tuple(block.function.place for block in event.block.around(Detached)))
