"""Which statements of an imported module can wait until their name is asked for.

A library's file is mostly imports, definitions and tables, of which one program needs a few.
"""

import ast
import re
from collections import Counter
from typing import NamedTuple

from trainlint.scripts.engine.values import Cells, Value
from trainlint.scripts.syntax.source import FunctionNode, Source, last_line, statements_in, targets

LONG_TABLE = 3  # lines


class Deferred(Value):
    """Stands in a module for the names of a statement that has not been walked. It is shared between walks."""

    is_looked_into = True

    def __init__(self, statement: ast.stmt, names: list[str]) -> None:
        self.statement = statement
        self.names = names


class Plan(NamedTuple):
    deferred: Cells
    at_once: list[ast.stmt]


def plan(source: Source, *, strict: bool) -> Plan:
    """Unless `strict`, classes and tables wait too, although they then see the variables that they read as of later."""
    bindings = Counter(name for node in statements_in(source.tree.body) for name in _bound_by(node))
    bindings.update(source.shared_variables)
    made = Plan({}, [])
    for node in source.tree.body:
        names = _bound_by(node) if _can_wait(node, strict) and node.lineno not in source.holes else []
        if strict and isinstance(node, ast.Import) and any(is_for_its_effect(source, one) for one in node.names):
            names = []
        if names and "*" not in names and all(bindings[name] == 1 for name in names):
            made.deferred.update(dict.fromkeys(names, Deferred(node, names)))
        else:
            made.at_once.append(node)
    return made


def is_for_its_effect(source: Source, alias: ast.alias) -> bool:
    """Whether a file never names again what it imports."""
    return len(re.findall(rf"{re.escape(alias.asname or alias.name)}\b", source.text)) == 1


def _bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, (FunctionNode, ast.ClassDef)):
        return [node.name]
    return [target.id for target in targets(node) if isinstance(target, ast.Name)]


def _is_table(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") == "dict" or any(isinstance(one, ast.Dict) for one in node.args)
    return isinstance(node, (ast.Dict, ast.List, ast.Tuple))


def _can_wait(node: ast.stmt, strict: bool) -> bool:
    if strict:
        has_values = isinstance(node, ast.ClassDef) and any(targets(one) for one in statements_in(node.body))
        return isinstance(node, (ast.Import, ast.ImportFrom, FunctionNode, ast.ClassDef)) and not has_values
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        is_long = last_line(node) - node.lineno >= LONG_TABLE
        return is_long and _is_table(node.value) and all(type(one) is ast.Name for one in targets(node))
    return isinstance(node, (ast.Import, ast.ImportFrom, FunctionNode, ast.ClassDef))
