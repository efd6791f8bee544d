"""The errors that a `try` statement catches, by the last part of their names."""

import ast
from collections.abc import Iterable

from trainlint.scripts.syntax.members import last_name
from trainlint.scripts.syntax.source import statements_in

ANY_ERROR = frozenset(("Exception", "BaseException"))
MAX_TRIED_STATEMENTS = 8  # around more than these, a handler that only reports any error is a safety net

_REPORTING = ("print", "print_exc", "info", "warning", "error", "exception", "critical", "exit")


def caught_errors(statement: ast.Try) -> frozenset[str]:
    return _names(statement.handlers)


def expected_errors(statement: ast.Try) -> frozenset[str]:
    """Those that are a planned case. One that is raised again is not, nor one that only a safety net catches."""
    is_long = len(statements_in(statement.body)) > MAX_TRIED_STATEMENTS
    may_be_net = is_long and not isinstance(statement.body[0], (ast.Import, ast.ImportFrom))
    nets = (one for one in statement.handlers if may_be_net and _names([one]) & ANY_ERROR and _only_reports(one))
    unplanned = {*nets, *filter(_always_raises, statement.handlers)}
    return _names(one for one in statement.handlers if one not in unplanned)


def _always_raises(handler: ast.ExceptHandler) -> bool:
    leaves = any(isinstance(one, (ast.Return, ast.Continue, ast.Break)) for one in statements_in(handler.body))
    return isinstance(handler.body[-1], ast.Raise) and not leaves


def _only_reports(handler: ast.ExceptHandler) -> bool:
    calls = (getattr(one, "value", None) for one in handler.body if not isinstance(one, ast.Import))
    return all(isinstance(one, ast.Call) and last_name(one.func) in _REPORTING for one in calls)


def _names(handlers: Iterable[ast.ExceptHandler]) -> frozenset[str]:
    types = (one.type or ast.Name("BaseException") for one in handlers)
    return frozenset(last_name(node) for one in types for node in ast.walk(one))
