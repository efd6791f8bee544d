"""Which statements of an imported module can wait until their name is asked for.

A library's file is mostly imports, definitions and tables, of which one program needs a few.
"""

import ast
import re
from collections import Counter
from typing import NamedTuple

from trainlint.scripts.engine.values import Cells, Value
from trainlint.scripts.syntax.source import FunctionNode, Source, statements_in, targets
from trainlint.scripts.syntax.tokens import code_only
from trainlint.scripts.syntax.uses import uses_of


class Deferred(Value):
    """Stands in a module for the names of a statement that has not been walked. It is shared between walks."""

    is_looked_into = True

    def __init__(self, statement: ast.stmt, names: list[str]) -> None:
        self.statement = statement
        self.names = names


class Plan(NamedTuple):
    deferred: Cells
    at_once: list[ast.stmt]


def plan(source: Source) -> Plan:
    bindings = Counter(name for node in statements_in(source.tree.body) for name in _bound_by(node))
    bindings.update(source.shared_variables)
    made = Plan({}, [])
    for node in source.tree.body:
        names = _bound_by(node) if _can_wait(source, node, bindings) and node.lineno not in source.holes else []
        if isinstance(node, ast.Import) and any(is_for_its_effect(source, one) for one in node.names):
            names = []
        if names and "*" not in names and all(bindings[name] == 1 for name in names):
            made.deferred.update(dict.fromkeys(names, Deferred(node, names)))
        else:
            made.at_once.append(node)
    return made


def is_for_its_effect(source: Source, alias: ast.alias) -> bool:
    """Whether a file never names again what it imports."""
    code = source.remember(code_only, lambda: code_only(source.text))
    return len(re.findall(rf"{re.escape(alias.asname or alias.name)}\b", code)) == 1


def _bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, (FunctionNode, ast.ClassDef)):
        return [node.name]
    return [target.id for target in targets(node) if isinstance(target, ast.Name)]


def _can_wait(source: Source, node: ast.stmt, bindings: Counter[str]) -> bool:
    """Whether a statement gives the same later: the variables that it reads are bound only once."""
    if isinstance(node, ast.ClassDef):
        return all(_can_wait(source, one, bindings) for one in statements_in(node.body) if targets(one))
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        uses = uses_of(source, node)
        callee = node.value.func if isinstance(node.value, ast.Call) else None
        is_table = not uses.called or isinstance(node.value, ast.Dict) or getattr(callee, "id", "") == "dict"
        is_table = is_table and not uses.changes_objects
        return is_table and all(bindings[name[0]] <= 1 for name in uses.names)
    return isinstance(node, (ast.Import, ast.ImportFrom, FunctionNode))
