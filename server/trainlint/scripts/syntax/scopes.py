"""Which function, class or module a variable belongs to."""

import ast
from collections.abc import Iterator

from trainlint.scripts.syntax.source import FunctionNode, Source, names_in

_SCOPES = (FunctionNode, ast.Lambda, ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def scopes_around(source: Source, statement: ast.stmt) -> list[ast.AST]:
    """The functions around a statement, innermost first, and then the module."""
    return [*(one for one in source.ancestors(statement) if isinstance(one, FunctionNode)), source.tree]


def variables_of(source: Source, scope: ast.AST) -> set[str]:
    """The names that a scope's own code binds, other than by an import."""

    def collect() -> set[str]:
        nodes = list(_own_nodes(scope))
        found = {one.id for one in nodes if isinstance(one, ast.Name) and type(one.ctx) is not ast.Load}
        found |= {one.arg for one in nodes if isinstance(one, ast.arg)}
        return found | {one.name for one in nodes if isinstance(one, (FunctionNode, ast.ClassDef))}

    return source.remember((variables_of, scope), collect)


def outer_names(source: Source, scope: ast.AST) -> set[str]:
    """The names that a function, a lambda or a class takes from the scopes around it."""
    nodes = list(_own_nodes(scope))
    used = {one.id for one in nodes if isinstance(one, ast.Name)}
    used = used.union(*(outer_names(source, one) for one in nodes if isinstance(one, _SCOPES)))
    if isinstance(scope, ast.ClassDef):
        return used  # its methods do not see its variables
    declared = {name for one in nodes if isinstance(one, (ast.Global, ast.Nonlocal)) for name in one.names}
    defaults = (one for node in nodes if isinstance(node, ast.arguments) for one in (*node.defaults, *node.kw_defaults))
    return (used - variables_of(source, scope)) | declared | names_in(*filter(None, defaults))


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    pending = list(ast.iter_child_nodes(scope))
    for node in pending:
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)
