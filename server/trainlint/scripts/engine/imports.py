"""Imports. One of the project's modules is walked when something in it is first needed.

Its events still take their place in the trace where it was imported.
"""

import ast
from pathlib import Path

from trainlint.scripts.engine import statements
from trainlint.scripts.engine.budget import MAX_CALL_DEPTH
from trainlint.scripts.engine.machine import Machine, Timeline
from trainlint.scripts.engine.trace import Arm
from trainlint.scripts.engine.values import Const, External, Scope, Unknown, Value


class Module(Value):
    scope: Scope | None = None

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self.attrs = {}
        self.path = path
        self.timeline = timeline
        self.started = False


class Imported(Value):
    """`from module import name`, not yet looked up."""

    def __init__(self, module: Module, name: str) -> None:
        self.attrs = {}
        self.module = module
        self.name = name


def _module(m: Machine, path: Path) -> Value:
    if path not in m.modules:
        timeline: Timeline = []
        m.timeline.append(timeline)
        m.modules[path] = Module(path, timeline)
    return m.modules[path]


def _find(m: Machine, name: str, level: int = 0) -> Value:
    if path := m.world.find_module(m.scope.source.path, name, level):
        return _module(m, path)
    return Unknown(name) if level else m.external(name)


def scope_of(m: Machine, module: Module) -> Scope | None:
    if not module.started and len(m.stack) < 2 * MAX_CALL_DEPTH:
        module.started = True
        if source := m.world.source(module.path):
            module.scope = scope = Scope(source)
            scope.cells["__name__"] = Const(module.path.stem)
            outer = m.scope, m.block, m.statement, m.timeline, m.unrolled
            m.scope, m.block, m.timeline, m.unrolled = scope, m.root, module.timeline, 1
            m.stack.append(source.tree)
            m.for_good(lambda: statements.run(m, source.tree.body))
            m.stack.pop()
            m.scope, m.block, m.statement, m.timeline, m.unrolled = outer
    return module.scope


def member(m: Machine, module: Module, name: str, seen: frozenset[tuple[Module, str]] = frozenset()) -> Value | None:
    """A name in a module, or its submodule. `seen` ends a circle of imports."""
    if (module, name) not in seen and (scope := scope_of(m, module)):
        seen |= {(module, name)}
        found = scope.cells.get(name) or from_stars(m, scope, name, seen)
        if isinstance(found, Imported):
            found = member(m, found.module, found.name, seen)
        if found is not None:
            return found
    if module.path.name == "__init__.py" or module.path.suffix != ".py":
        inside = module.path if module.path.suffix == ".py" else module.path / "__init__.py"
        if path := m.world.find_module(inside, name, 1):
            return _module(m, path)
    return None


def resolve(m: Machine, imported: Imported) -> Value:
    return member(m, imported.module, imported.name) or imported.attrs.setdefault(None, Unknown(imported.name))


def from_stars(m: Machine, scope: Scope, name: str, seen: frozenset[tuple[Module, str]] = frozenset()) -> Value | None:
    candidates = []
    for star, is_conditional in reversed(scope.stars):
        found = member(m, star, name, seen) if isinstance(star, Module) else None
        if isinstance(star, External) and isinstance(outside := m.external(f"{star.name}.{name}"), External):
            found = outside if outside.name in m.library.exported else None
        if found is not None:
            candidates.append(found)
            if not is_conditional:
                break
    return (
        m.intern("*", candidates, lambda: m.any_of(candidates)) if len(candidates) > 1 else next(iter(candidates), None)
    )


def run_import(m: Machine, node: ast.Import) -> None:
    for alias in node.names:
        value = _find(m, alias.name)
        top = alias.name.partition(".")[0]
        m.write(m.scope.cells, alias.asname or top, value if alias.asname else _find(m, top))


def run_import_from(m: Machine, node: ast.ImportFrom) -> None:
    module = _find(m, node.module or "", node.level)
    for alias in node.names:
        value: Value
        if alias.name == "*":
            m.scope.module.stars.append((module, bool(m.block.around(Arm))))
            continue
        if isinstance(module, Module):
            value = Imported(module, alias.name)
            if m.block is not m.root or m.scope.parent:  # it may be merged with another value
                value = resolve(m, value)
        elif isinstance(module, External):
            value = m.external(f"{module.name}.{alias.name}")
        else:
            value = Unknown(alias.name)
        m.write(m.scope.cells, alias.asname or alias.name, value)
