"""One script as a program: first as Python would run it, then those of its functions that this did not reach."""

import ast
from collections.abc import Callable

from trainlint.scripts.engine import budget, calls, imports, instances, statements
from trainlint.scripts.engine.machine import Library, Machine, Timeline, World
from trainlint.scripts.engine.topics import Topic, names_called, profile_of
from trainlint.scripts.engine.trace import Detached, Event, Trace
from trainlint.scripts.engine.values import Class, Const, Function, Instance, Value
from trainlint.scripts.syntax.source import FunctionNode, Source

Wanted = Callable[[Source, FunctionNode], bool]

SMALL_REST = 40  # statements; so few are walked without asking what they are about


def walk(main: Source, world: World, library: Library, wanted: Wanted | None) -> Trace:
    """Without `wanted` the walk is thorough. With it, it is quick, and may miss what clears a suspect.

    Of the functions that nothing calls, a quick walk takes those that have to do with training, and the `wanted` ones.
    """
    m = Machine(main, world, library, is_thorough=wanted is None)
    m.price = budget.price_for(main.text, library.vocabulary)
    module = m.modules[main.path] = imports.Module(main.path, m.timeline)
    module.scope, module.started = m.scope, True
    m.scope.cells["__name__"] = Const("__main__")
    statements.run(m, main.tree.body)
    m.is_guessing = True
    unreached = [node for node in main.functions if node not in m.calls]
    _walk_unreached(m, _worth_walking(m, unreached, wanted) if wanted else unreached)
    events = _flatten(m.timeline, [])
    return Trace(main, m.is_thorough, events, m.instances, m.reached, m.interned.values())


def _walk_unreached(m: Machine, pending: list[FunctionNode]) -> None:
    """Callers go before what they call, so that a helper is seen with its arguments."""
    called = {node: _last_names(m.main, node) for node in pending}
    is_called = set().union(*called.values()).__contains__
    selves: dict[Class, Instance] = {}
    while ready := [node for node in pending if node in m.functions]:
        pending = [node for node in pending if node not in m.functions]
        names = {node.name for node in ready}
        for node in sorted(ready, key=lambda node: (is_called(node.name), -len(called[node] & names))):
            function = m.functions[node]
            m.statement = node
            receiver = _receiver(m, function, selves) if node not in m.calls else []
            if node not in m.calls:
                calls.run_detached(m, function, receiver)


def _flatten(timeline: Timeline, events: list[Event]) -> list[Event]:
    for entry in timeline:
        if isinstance(entry, list):
            _flatten(entry, events)
        else:
            entry.index = len(events)
            events.append(entry)
    return events


def _last_names(source: Source, node: FunctionNode) -> set[str]:
    return {name.rpartition(".")[2] for name in names_called(source, node)}


def _worth_walking(m: Machine, unreached: list[FunctionNode], wanted: Wanted) -> list[FunctionNode]:
    """With the functions that lead to those, in the order of the text."""
    source = m.main
    profiles = {node: profile_of(m.library.vocabulary, source, node) for node in unreached}
    if sum(profile.statements for profile in profiles.values()) <= SMALL_REST:
        return unreached
    pending = [node for node in unreached if profiles[node].topic >= Topic.SETTING_UP]
    found = set(pending)
    callers: dict[str, list[FunctionNode]] = {}
    for node in unreached if pending else ():
        for name in () if node.name.startswith("test_") else _last_names(source, node):
            callers.setdefault(name, []).append(node)
    for node in pending:
        owner = source.parents[node]
        name = owner.name if node.name == "__init__" and isinstance(owner, ast.ClassDef) else node.name
        fresh = [caller for caller in callers.pop(name, ()) if caller not in found]
        found.update(fresh)
        pending += fresh
    for node in unreached:
        leads_there = profiles[node].topic is Topic.LEADS_THERE and not node.name.startswith("test_")
        if node not in found and (leads_there or wanted(source, node)):
            found.add(node)
    found.update(outer for node in list(found) for outer in source.ancestors(node) if isinstance(outer, FunctionNode))
    return [node for node in unreached if node in found]


def _receiver(m: Machine, method: Function, selves: dict[Class, Instance]) -> list[Value]:
    cls = method.owner
    if cls is None or method.decorated("builtins.staticmethod") or not _has_parameters(method.node):
        return []
    if method.decorated("builtins.classmethod"):
        return [cls]
    if cls not in selves:
        made = next((instance for instance in m.instances if cls in instance.cls.lineage), None)
        initialiser = cls.lookup("__init__")
        block = Detached(m.root, initialiser if isinstance(initialiser, Function) else method)
        selves[cls] = made or m.inside(block, lambda: instances.create(m, cls, None))
    return [selves[cls]]


def _has_parameters(node: FunctionNode | ast.Lambda) -> bool:
    return bool(node.args.args or node.args.posonlyargs)
