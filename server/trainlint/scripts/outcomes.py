"""One program, from its script to what the rules find in it. Nothing of its trace or its trees is kept.

Most programs have no fault, and a quick walk shows that. A warning or an error waits until a thorough one agrees.
"""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Finding, Severity, Span
from trainlint.scripts.engine.trace import Detached
from trainlint.scripts.engine.walk import Wanted, walk
from trainlint.scripts.frameworks import LIBRARY
from trainlint.scripts.loads import Load, loads
from trainlint.scripts.model.program import Options, Program
from trainlint.scripts.rules import Report, Rule, all_rules, as_related, is_wanted
from trainlint.scripts.shared_code import edited_functions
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
    edited: tuple[tuple[Start, ...], ...]  # for each fix, the functions that it edits and other programs may call
    explains: tuple[tuple[Path, Span], ...]  # places where another rule's finding would be about the same fault
    is_suspect: bool = False  # a warning or an error that only a quick walk has found so far


@dataclass
class Outcome:
    refusal: str = ""  # why the script was not analysed
    found: list[Found] = field(default_factory=list)
    reached: set[Start] = field(default_factory=set)
    loads: list[Load] = field(default_factory=list)


def whole_program(main: Source, view: View, options: Options) -> Program | None:
    """Walked thoroughly, to be asked about. None where it is refused."""
    with _guarded(main, Outcome()):
        program = _program(main, view, options, None)
        return None if program.refusal else program
    return None


def analyse(main: Source, view: View, options: Options) -> Outcome:
    if main.refusal:
        return Outcome(main.refusal)
    outcome = Outcome()
    with _guarded(main, outcome):
        _with_room(partial(_fill, outcome, main, view, options))
    return outcome


def syntax_faults(source: Source) -> list[Found]:
    finding = syntax_error(source)
    return [Found(finding, finding.span, (), (), ())] if finding else []


def confirm(outcome: Outcome, main: Source, view: View, options: Options) -> None:
    """Keep the suspects that a thorough walk finds too."""
    with _guarded(main, outcome):
        _with_room(partial(_confirm, outcome, main, view, options))
    outcome.found = [one for one in outcome.found if not one.is_suspect]


def _with_room(work: Callable[[], None]) -> None:
    work()


# CPython keeps its frames in chunks of 16 kB, and maps and unmaps one each time that a recursion crosses an edge, which
# costs a walk a tenth of its time. This one frame is so large that the rest of its chunk holds any walk.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=70_000)


def _program(main: Source, view: View, options: Options, wanted: Wanted | None) -> Program:
    return Program(walk(main, view, LIBRARY, wanted), options, view)


def _fill(outcome: Outcome, main: Source, view: View, options: Options) -> None:
    program = _program(main, view, options, is_wanted)
    outcome.refusal = program.refusal
    outcome.found = [] if program.refusal else [one for rule in all_rules() for one in _ask(rule, program, view)]
    outcome.reached = set(map(_start, program.reached))
    outcome.loads = list(dict.fromkeys(loads(program, view.root)))
    program.release()


def _confirm(outcome: Outcome, main: Source, view: View, options: Options) -> None:
    suspected = {_identity(one.finding) for one in outcome.found if one.is_suspect}
    rules = [rule for rule in all_rules() if any(rule.info.name == name for name, _, _ in suspected)]
    program = _program(main, view, options, None)
    found = [] if program.refusal else [one for rule in rules for one in _ask(rule, program, view)]
    outcome.found += [one._replace(is_suspect=False) for one in found if _identity(one.finding) in suspected]
    program.release()


def _identity(finding: Finding) -> tuple[str, Path, Span]:
    return finding.rule, finding.path, finding.span


def _ask(rule: Rule, program: Program, view: View) -> list[Found]:
    view.checkpoint()
    try:
        return [_found(program, rule, report) for report in rule.reports(program)]
    except Exception:
        _log.exception("the rule %s failed on %s", rule.info.name, program.main.path)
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
        outcome.refusal = f"trainlint has a fault: {type(error).__name__}: {error}"
    finally:
        if was_collecting:
            gc.enable()


def _start(function: Place) -> Start:
    return str(function.source.path), function.node.lineno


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
    is_suspect = report.severity is not Severity.INFO and not report.is_evident
    return Found(finding, statement, uncalled, edited, explains, is_suspect)
