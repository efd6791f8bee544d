"""Whether code allows for a release that lacks what it uses."""

import ast
import re

from trainlint.scripts.model.program import Program
from trainlint.scripts.syntax.handlers import expected_errors
from trainlint.scripts.syntax.members import last_name
from trainlint.scripts.syntax.source import FunctionNode, Source, targets
from trainlint.scripts.syntax.uses import Import, bindings

_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "Exception", "BaseException"}
_ASKS_ABOUT_RELEASE = re.compile(
    r"(?i).*(?:version|greater|at_least|legacy).*|.*_ver|(?:has|get)attr|signature|find_spec|dir|type_checking|"
    r"_*is_\w+_available|_*has_\w+|.*(?:torch|paddle|transformers|pl|pt|py)_?(?:[gl][te]_?|v)?\d.*"
)


def is_guarded(source: Source, statement: ast.stmt) -> bool:
    """Whether it is in a `try`, or depends on a test of a version or of what a library has."""
    if _asks(source, *_tests_in(statement)):
        return True
    for inner in (statement, *source.ancestors(statement)):
        outer = source.parents[inner]
        if isinstance(outer, ast.Try) and inner not in outer.finalbody and _expects_error(outer):
            return True
        if isinstance(outer, ast.With) and any("suppress" in _words(one.context_expr) for one in outer.items):
            return True
        if isinstance(outer, ast.If) and _asks(source, outer.test):
            return True
        if isinstance(inner, (FunctionNode, ast.ClassDef)) and _asks(source, *inner.decorator_list):
            return True
        earlier = (one for one in source.siblings(inner) if isinstance(one, ast.If) and one.lineno < inner.lineno)
        if any(isinstance(one.body[-1], (ast.Return, ast.Continue)) and _asks(source, one.test) for one in earlier):
            return True
    return False


def is_supplied(program: Program, source: Source, name: str) -> bool:
    """Whether the project sets an attribute of this name, as in `np.float = float`, or the file asks for it by name."""
    if any(name in one.stored for one in program.project.members_with(f".{name}")):
        return True
    calls = (one for one in ast.walk(source.tree) if isinstance(one, ast.Call))
    asked = (one.args[1] for one in calls if last_name(one.func) in ("hasattr", "setattr") and len(one.args) > 1)
    return any(isinstance(one, ast.Constant) and one.value == name for one in asked)


def _tests_in(statement: ast.stmt) -> list[ast.expr]:
    own = (one for one in ast.iter_child_nodes(statement) if not isinstance(one, ast.stmt))
    nodes = [node for one in own for node in ast.walk(one)]
    choices = [node.test for node in nodes if isinstance(node, ast.IfExp)]
    return choices + [test for node in nodes if isinstance(node, ast.BoolOp) for test in node.values[:-1]]


def _expects_error(statement: ast.Try) -> bool:
    return not _ERRORS.isdisjoint(expected_errors(statement))


def _words(*nodes: ast.AST) -> set[str]:
    return {last_name(one) for node in nodes for one in ast.walk(node)}


def _asks(source: Source, *tests: ast.expr) -> bool:
    """A variable counts if it is assigned from such a test, or under one, or is a constant of another file."""
    words = _words(*tests) - {"", "self"}
    if not words:
        return False
    if any(one.isupper() and isinstance(bindings(source).get(one, [None])[0], Import) for one in words):
        return True
    for node in source.parents:
        if not words.isdisjoint(map(last_name, targets(node))) or getattr(node, "name", None) in words:
            outer = source.parents[node]
            is_tried = isinstance(outer, ast.Try) and _expects_error(outer)
            around = [outer.test] if isinstance(outer, ast.If) else []
            if is_tried or any(map(_ASKS_ABOUT_RELEASE.fullmatch, _words(node, *around))):
                return True
    return any(map(_ASKS_ABOUT_RELEASE.fullmatch, words))
