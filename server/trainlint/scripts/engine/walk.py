"""One script as a program: first as Python would run it, then each of its functions that this did not reach."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from trainlint.scripts.engine import calls, imports, instances, statements
from trainlint.scripts.engine.machine import Library, Machine, Timeline, World
from trainlint.scripts.engine.trace import Detached, Event, Trace
from trainlint.scripts.engine.values import Class, Const, Function, Instance, Value
from trainlint.scripts.syntax.source import FunctionNode, Source


def walk(main: Source, world: World, library: Library) -> Trace:
    m = Machine(main, world, library)
    timeline = m.timeline
    module = m.modules[main.path] = imports.Module(main.path, timeline)
    module.scope, module.started = m.scope, True
    m.scope.cells["__name__"] = Const("__main__")
    statements.run(m, main.tree.body)
    _walk_unreached(m)
    events = list(_flatten(timeline))
    for index, event in enumerate(events):
        event.index = index
    return Trace(main, events, m.instances, m.reached)


def _flatten(timeline: Timeline) -> Iterator[Event]:
    for entry in timeline:
        if isinstance(entry, list):
            yield from _flatten(entry)
        else:
            yield entry


def _walk_unreached(m: Machine) -> None:
    """Callers go before what they call, so that a helper is seen with its arguments."""
    pending = [node for node in m.main.parents if isinstance(node, FunctionNode) and not m.calls[node]]
    mentions = Counter(re.findall(r"\w+", m.main.text)) if pending else Counter()
    selves: dict[Class, Instance] = {}
    while ready := [node for node in pending if node in m.functions]:
        pending = [node for node in pending if node not in m.functions]
        for node in sorted(ready, key=lambda node: (mentions[node.name] > 1, -_callees(m, node, ready))):
            function = m.functions[node]
            m.statement = node
            receiver = _receiver(m, function, selves) if not m.calls[node] else []
            if not m.calls[node]:
                calls.run_detached(m, function, receiver)


def _callees(m: Machine, node: FunctionNode, others: list[FunctionNode]) -> int:
    """How many of the other functions this one names."""
    words = set(re.findall(r"\w+", "\n".join(m.main.lines[node.lineno : node.end_lineno])))
    return sum(other.name in words for other in others)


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
