"""A project's scripts: walked once for each program, and walked again only when a file of it changes."""

import gc
import logging
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Finding, Fix, Frame, Related, Severity, SourceLine, Span
from trainlint.scripts.blame import RULES_BEHIND, culprits, events_at
from trainlint.scripts.engine.runs import Run
from trainlint.scripts.engine.trace import Detached
from trainlint.scripts.engine.walk import Walk
from trainlint.scripts.frameworks import LIBRARY
from trainlint.scripts.interface import Accepted, Busiest, accepted, busiest
from trainlint.scripts.loads import Load, loads
from trainlint.scripts.locating import find_line
from trainlint.scripts.model.program import Options, Program
from trainlint.scripts.rules import Report, Rule, all_rules, is_wanted
from trainlint.scripts.sources import Files, Sources, View
from trainlint.scripts.syntax.ignores import Ignores
from trainlint.scripts.syntax.source import Place, Source

_log = logging.getLogger(__name__)
_TRAINS = ("torch", "paddle", "backward")

_Line = tuple[Path, int]  # where a function starts


class _Found(NamedTuple):
    finding: Finding
    statement: Span
    assumed_uncalled: tuple[_Line, ...]  # it was found with these functions' callers taken as unknown


class Blame(NamedTuple):
    """What the scripts say about a failure. `rule` and `span` are set where one call is itself the fault."""

    message: str = ""
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    rule: str | None = None
    span: Span | None = None
    cleared: str = ""  # a word for a usual suspect that the script clears


@dataclass
class _Outcome:
    """What is kept of one program."""

    view: View
    found: list[_Found] = field(default_factory=list)
    reached: set[_Line] = field(default_factory=set)
    loads: list[Load] = field(default_factory=list)


class Project:
    def __init__(
        self,
        root: Path,
        files: Files,
        options: Options,
        runs: Callable[[Path], Sequence[Run]] = lambda script: (),
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        """`runs` gives the command lines with which launch files start a script.

        `checkpoint` is called now and then, and may raise a BaseException to stop. The project stays fit for use.
        """
        self._checkpoint = checkpoint
        self._runs = runs
        self._sources = Sources(root, files)
        self._options = options
        self._outcomes: dict[Path, _Outcome] = {}
        self._accepted: dict[Path, Accepted | None] = {}
        self._busiest: dict[tuple[Path, Run], Busiest | None] = {}
        self._blames: dict[object, Blame] = {}

    def check(self, paths: Sequence[Path], rules: Container[str] | None = None) -> list[Finding]:
        """The findings in these files, each as its own program and as a part of the scripts that import it."""
        if self._sources.include(paths):
            self._outcomes.clear()
        findings = (finding for path in paths for finding in self._check_one(path))
        return [finding for finding in findings if rules is None or finding.rule in rules]

    def invalidate(self, path: Path) -> None:
        """A file was changed, created or deleted."""
        self._blames.clear()
        self._busiest.clear()
        if path.suffix in (".py", ".pyw"):
            self._accepted.clear()
        self._outcomes = {main: outcome for main, outcome in self._outcomes.items() if path not in outcome.view.read}
        if self._sources.invalidate(path):
            self._outcomes.clear()

    def launches_changed(self) -> None:
        """A launch file was changed, created or deleted."""
        for main, outcome in list(self._outcomes.items()):
            if outcome.view.given is not None and outcome.view.given != self._runs(main):
                del self._outcomes[main]

    def source(self, path: Path) -> Source | None:
        return self._sources.source(path)

    def imported_by(self, script: Path) -> frozenset[Path]:
        """A script and all that it imports."""
        return self._sources.graph.closure(script)

    def accepted(self, script: Path) -> Accepted | None:
        """The options that a script takes. None unless it is sure to refuse all others."""
        if script not in self._accepted:
            texts = [self._sources.text(path) or "" for path in self.imported_by(script)]
            source = self.source(script) if any("parse_args" in text for text in texts) else None
            program = self._program(source, self._view(lambda script: ())) if source else None
            self._accepted[script] = accepted(program, texts) if program else None
        return self._accepted[script]

    def busiest_loader(self, script: Path, run: Run) -> Busiest | None:
        """The loader with the most workers under one command line."""
        if (script, run) not in self._busiest:
            source = self.source(script)
            program = self._program(source, self._view(lambda script: [run])) if source else None
            self._busiest[script, run] = busiest(program) if program else None
        return self._busiest[script, run]

    def dependencies(self, path: Path) -> frozenset[Path]:
        """The files on which the findings of a file rest."""
        mains = [path, *self._sources.graph.callers(path)]
        read = (self._outcomes[main].view.read if main in self._outcomes else () for main in mains)
        return frozenset().union(*read, *map(self._sources.graph.closure, mains))

    def loads(self, path: Path) -> list[Load]:
        """The loads in a checked file whose paths are known."""
        outcomes = (self._outcome(main) for main in (*self._sources.graph.callers(path), path))
        here = dict.fromkeys(load for outcome in outcomes for load in outcome.loads if load.script == path)
        return [load for load in here if not self.ignores(path, "unvalidated-load", load.span)]

    def ignores(self, path: Path, rule: str, span: Span) -> bool:
        return Ignores(self._sources.text(path) or "").covers(rule, span)

    def find_line(self, path: Path, frame: Frame, code: str) -> int | None:
        source = self.source(path)
        return find_line(source, frame, code) if source else None

    def span_of(self, line: SourceLine) -> Span:
        """The code on a line that `find_line` gave."""
        source = self.source(line.path)
        assert source is not None
        text, start = source.lines[line.line - 1], source.line_start(line.line)
        return source.index.span(start + len(text) - len(text.lstrip()), start + len(text.rstrip()))

    def blame(self, cause: str, stack: Sequence[SourceLine]) -> Blame:
        """Who is behind a cause, in the program that a traceback's lines belong to."""
        key = cause, tuple(stack)
        if key not in self._blames:
            self._blames[key] = self._blame(cause, stack) if cause in RULES_BEHIND else Blame()
        return self._blames[key]

    def _blame(self, cause: str, stack: Sequence[SourceLine]) -> Blame:
        outer, inner = stack[0].path, stack[-1].path
        callers = self._sources.graph.callers(outer)
        is_script = not callers or "__main__" in (self._sources.text(outer) or "")
        for main in dict.fromkeys((*([] if is_script else callers), outer, inner)):
            source = self.source(main)
            program = self._program(source, self._view(self._runs)) if source else None
            if program and (here := events_at(program, stack)):
                found = culprits(program, cause, here)
                span = found.place.source.span(found.place.node) if found.place else None
                fixes = tuple(dict.fromkeys(filter(None, found.fixes)))
                return Blame(" ".join(found.sentences), _related(found.related), fixes, found.rule, span, found.cleared)
        return Blame()

    def _check_one(self, path: Path) -> list[Finding]:
        outcomes = [self._outcome(main) for main in (*self._sources.graph.callers(path), path)]
        here = [found for outcome in outcomes for found in outcome.found if found.finding.path == path]
        ignores = Ignores((here and self._sources.text(path)) or "")
        kept: dict[tuple[str, Span], Finding] = {}
        for finding, statement, assumed_uncalled in sorted(here, key=lambda one: list(Severity).index(one[0].severity)):
            called = any(function in outcome.reached for function in assumed_uncalled for outcome in outcomes)
            if not called and not ignores.covers(finding.rule, finding.span, statement):
                kept.setdefault((finding.rule, finding.span), finding)
        return sorted(kept.values(), key=lambda finding: (finding.span, finding.rule))

    def _outcome(self, main: Path) -> _Outcome:
        if main not in self._outcomes:
            files = self._sources.graph.closure(main)
            outcome = _Outcome(self._view(self._runs))
            outcome.view.read.update(files)
            texts = (self._sources.text(path) or "" for path in files)
            if any(word in text for text in texts for word in _TRAINS) and (source := self.source(main)):
                self._analyse(source, outcome)
            self._outcomes[main] = outcome
        return self._outcomes[main]

    def _view(self, runs: Callable[[Path], Sequence[Run]]) -> View:
        return View(self._sources, runs, self._checkpoint)

    def _program(self, main: Source, view: View) -> Program | None:
        """With every function of the script."""
        with _guarded(main):
            walk = Walk(main, view, LIBRARY, lambda source, function: True)
            return Program(walk.trace, self._options, partial(view.mentions, main.path))
        return None

    def _analyse(self, main: Source, outcome: _Outcome) -> None:
        mentions = partial(outcome.view.mentions, main.path)
        with _guarded(main):
            walk = Walk(main, outcome.view, LIBRARY, is_wanted)
            program = Program(walk.trace, self._options, mentions)
            found = {rule: reports for rule in all_rules() if (reports := self._ask(rule, program))}
            if any(one.finding.severity is not Severity.INFO for one in chain(*found.values())) and walk.complete():
                program = Program(walk.trace, self._options, mentions)
                found = {rule: self._ask(rule, program) for rule in found}
            outcome.found = list(chain(*found.values()))
            outcome.reached = {(place.source.path, place.node.lineno) for place in program.reached}
            outcome.loads = list(loads(program, self._sources.root))

    def _ask(self, rule: Rule, program: Program) -> list[_Found]:
        self._checkpoint()
        try:
            return [_found(rule.info.name, report) for report in rule.check(program)]
        except Exception:
            _log.exception("the rule %s failed on %s", rule.info.name, program.main.path)
            return []


@contextmanager
def _guarded(main: Source) -> Iterator[None]:
    """A crash costs one program. A walk makes many objects and frees none, so collecting meanwhile only takes time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        _log.warning("%s was not analysed: its code is nested too deeply", main.path)
    except Exception:
        _log.exception("trainlint failed on %s", main.path)
    finally:
        if was_collecting:
            gc.enable()


def _related(places: Sequence[tuple[Place, str]]) -> tuple[Related, ...]:
    return tuple(Related(source.path, source.span(node), text) for (source, node), text in dict.fromkeys(places))


def _found(rule: str, report: Report) -> _Found:
    event = report.event
    source, node = report.place or event.place
    related = _related(report.related)
    fixes = tuple(fix for fix in report.fixes if fix is not None)
    finding = Finding(source.path, rule, report.severity, report.message, source.span(node), related, fixes)
    statement = source.span(event.statement) if source is event.source else finding.span
    uncalled = (block.function.place for block in event.block.around(Detached))
    return _Found(finding, statement, tuple((place.source.path, place.node.lineno) for place in uncalled))
