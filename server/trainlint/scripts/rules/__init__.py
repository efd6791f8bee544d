"""One file a rule. Its name is the rule's, its docstring is the rule's page, and `check` asks the model.

A function that nothing calls is walked if it has to do with training. A rule whose fault can lie in any other says with
`looks_at` which of those it needs.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from trainlint.findings import Fix, Related, RuleInfo, Severity
from trainlint.scripts.engine.trace import Event
from trainlint.scripts.model.program import Program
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


@dataclass(frozen=True, eq=False)
class Rule:
    info: RuleInfo
    check: Callable[[Program], Iterable[Report]]
    looks_at: Callable[[Source, FunctionNode], bool] | None


def as_related(places: Sequence[tuple[Place, str]]) -> tuple[Related, ...]:
    return tuple(Related(source.path, source.span(node), text) for (source, node), text in dict.fromkeys(places))


@cache
def all_rules() -> tuple[Rule, ...]:
    found = []
    for entry in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{entry.name}")
        page = (module.__doc__ or "").strip()
        info = RuleInfo(entry.name.replace("_", "-"), "script", page.partition("\n")[0], "\n## Fix" in page, page)
        found.append(Rule(info, module.check, getattr(module, "looks_at", None)))
    return tuple(found)


def is_wanted(source: Source, function: FunctionNode) -> bool:
    return any(rule.looks_at(source, function) for rule in all_rules() if rule.looks_at)
