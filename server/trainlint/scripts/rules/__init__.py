"""One file a rule. Its name is the rule's, its docstring is the rule's page, and `check` asks the model.

A function that nothing calls is walked if it has to do with training. A rule whose fault can lie in any other says with
`looks_at` which of those it needs.

A fix that edits a function is offered only if every call of that function needs it. A rule whose fixes are right for
any caller says so with `FIX_SUITS_EVERY_CALLER = True`.
"""

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from trainlint.findings import Fix, Related, RuleInfo, Severity
from trainlint.scripts.engine.trace import Event
from trainlint.scripts.model.program import Program
from trainlint.scripts.shared_code import suits_every_call
from trainlint.scripts.syntax.source import FunctionNode, Place, Source


@dataclass(frozen=True)
class Report:
    """A finding at an event, or at `place` within its statement. A fix that could not be built is None."""

    event: Event
    severity: Severity
    message: str
    related: Sequence[tuple[Place, str]] = ()
    fixes: Sequence[Fix | None] = ()
    place: Place | None = None
    is_evident: bool = False  # no code elsewhere could clear it, so it needs no thorough walk
    also_fixed_at: Sequence[Event] = ()  # events in other function calls, for which the fixes are right too
    explains: Sequence[Place] = ()  # where another rule may report the same fault; this report replaces that one


@dataclass(frozen=True, eq=False)
class Rule:
    info: RuleInfo
    check: Callable[[Program], Iterable[Report]]
    looks_at: Callable[[Source, FunctionNode], bool] | None
    fix_suits_every_caller: bool

    def reports(self, program: Program) -> list[Report]:
        """What `check` reports, without the fixes that would be wrong for another caller of the edited code."""
        reports = list(self.check(program))
        if self.fix_suits_every_caller:
            return reports
        needed_at: defaultdict[Fix, list[Event]] = defaultdict(list)
        for report in reports:
            for fix in filter(None, report.fixes):
                needed_at[fix] += [report.event, *report.also_fixed_at]
        right = {fix for fix, events in needed_at.items() if suits_every_call(program, fix, events)}
        return [replace(report, fixes=[fix for fix in report.fixes if fix in right]) for report in reports]


def as_related(places: Sequence[tuple[Place, str]]) -> tuple[Related, ...]:
    return tuple(Related(source.path, source.span(node), text) for (source, node), text in dict.fromkeys(places))


@cache
def all_rules() -> tuple[Rule, ...]:
    found = []
    for entry in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{entry.name}")
        page = (module.__doc__ or "").strip()
        info = RuleInfo(entry.name.replace("_", "-"), "script", page.partition("\n")[0], "\n## Fix" in page, page)
        suits_all = getattr(module, "FIX_SUITS_EVERY_CALLER", False)
        found.append(Rule(info, module.check, getattr(module, "looks_at", None), suits_all))
    return tuple(found)


def is_wanted(source: Source, function: FunctionNode) -> bool:
    return any(rule.looks_at(source, function) for rule in all_rules() if rule.looks_at)
