"""One program, from its script to what the rules find in it. Nothing of its trace or its trees is kept."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Finding, Severity, Span, TensorShape
from trainlint.messages import Message
from trainlint.scripts.engine.trace import Detached
from trainlint.scripts.engine.walk import walk
from trainlint.scripts.fixes.shared_code import edited_functions
from trainlint.scripts.libraries import LIBRARY
from trainlint.scripts.loads import Load, loads
from trainlint.scripts.model.program import Options, Program
from trainlint.scripts.model.usage.users import is_file_used
from trainlint.scripts.rules import Report, Rule, all_rules, as_related
from trainlint.scripts.shapes.results import tensor_shapes
from trainlint.scripts.sources import View
from trainlint.scripts.syntax.recovery import TOO_DEEP
from trainlint.scripts.syntax.source import Place, Source
from trainlint.scripts.syntax_error import syntax_error

_log = logging.getLogger(__name__)

Start = tuple[str, int]  # the file and the line at which a function starts


class Found(NamedTuple):
    finding: Finding
    statement: Span
    assumed_uncalled: tuple[Start, ...]  # it was found with these functions' callers taken as unknown
    function: Start | None  # the one that holds it
    edited: tuple[tuple[Start, ...], ...]  # for each fix, the functions that it edits and other programs may call
    explains: tuple[tuple[Path, Span], ...]  # places where another rule's finding would be about the same fault
    fault: str = ""  # shared by the findings that one change mends


@dataclass
class Outcome:
    refusal: Message | None = None  # why the script was not analysed, or not all of it
    is_too_broken: bool = False
    found: list[Found] = field(default_factory=list)
    reached: set[Start] = field(default_factory=set)
    loads: list[Load] = field(default_factory=list)
    shapes: list[TensorShape] = field(default_factory=list)


def whole_program(main: Source, view: View, options: Options) -> Program | None:
    """A program to ask questions about. None where it is refused."""
    with _guarded(main, Outcome()):
        program = Program(walk(main, view, LIBRARY), options, view)
        return None if program.refusal else program
    return None


def analyse(main: Source, view: View, options: Options) -> Outcome:
    outcome = Outcome(main.refusal, main.is_too_broken)
    if main.refusal:
        return outcome
    with _guarded(main, outcome):
        program = Program(walk(main, view, LIBRARY), options, view)
        outcome.found = [] if program.refusal else [one for rule in all_rules() for one in _ask(rule, program)]
        outcome.refusal = program.refusal or program.unread_part
        outcome.reached = set(map(_start, program.reached))
        outcome.loads = list(dict.fromkeys(loads(program, view.root)))
        outcome.shapes = _shapes(program) if view.shown else []
        program.release()
    return outcome


def syntax_faults(source: Source, view: View) -> list[Found]:
    finding = syntax_error(source)
    if finding and not is_file_used(view, source):
        finding = replace(finding, severity=Severity.INFO)
    return [Found(finding, finding.span, (), None, (), ())] if finding else []


def _ask(rule: Rule, program: Program) -> list[Found]:
    program.project.raise_if_cancelled()
    try:
        return [_found(program, rule, report) for report in rule.reports(program)]
    except Exception:
        _log.exception("the rule %s failed on %s", rule.info.name, program.main.path)
        return []


def _shapes(program: Program) -> list[TensorShape]:
    try:
        return list(tensor_shapes(program))
    except Exception:
        _log.exception("working out shapes failed on %s", program.main.path)
        return []


@contextmanager
def _guarded(main: Source, outcome: Outcome) -> Iterator[None]:
    """A crash costs one program. A walk makes many objects and frees none, so collecting meanwhile only takes time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        outcome.refusal = TOO_DEEP
    except Exception as error:
        _log.exception("trainlint failed on %s", main.path)
        outcome.refusal = Message(
            "internal error in trainlint: {kind}: {error}", kind=type(error).__name__, error=str(error)
        )
    finally:
        if was_collecting:
            gc.enable()


def _start(function: Place) -> Start:
    return function.source.file, function.node.lineno


def _found(program: Program, rule: Rule, report: Report) -> Found:
    event = report.event
    source, node = report.place or event.place
    fixes = tuple(fix for fix in report.fixes if fix is not None)
    related = as_related(report.related)
    finding = Finding(source.path, rule.info.name, report.severity, report.message, source.span(node), related, fixes)
    statement = source.span(event.statement) if source is event.source else finding.span
    uncalled = tuple(_start(block.function.place) for block in event.block.around(Detached))
    edited = tuple(
        () if rule.fix_suits_every_caller else tuple(map(_start, edited_functions(program, fix))) for fix in fixes
    )
    explains = tuple((place.source.path, place.source.span(place.node)) for place in report.explains)
    function = _start(event.scope.function.place) if event.scope.function else None
    fault = "" if any(edited) else report.fault  # other scripts must want the very same fix
    return Found(finding, statement, uncalled, function, edited, explains, fault)
