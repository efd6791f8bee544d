"""The errors that a `try` statement catches, by the last part of their names."""

import ast
from collections.abc import Iterable

from trainlint.scripts.syntax.members import last_name
from trainlint.scripts.syntax.source import statements_in

ANY_ERROR = frozenset(("Exception", "BaseException"))
MAX_TRIED_STATEMENTS = 8  # a handler for all errors around more than these is a safety net


def caught_errors(statement: ast.Try) -> frozenset[str]:
    return _names(statement.handlers)


def expected_errors(statement: ast.Try) -> frozenset[str]:
    """Those that are a planned case. One that is raised again is not, nor one that only a safety net catches."""
    names = _names(one for one in statement.handlers if not isinstance(one.body[-1], ast.Raise))
    is_long = len(statements_in(statement.body)) > MAX_TRIED_STATEMENTS
    tries_import = isinstance(statement.body[0], (ast.Import, ast.ImportFrom))
    return names - ANY_ERROR if is_long and not tries_import else names


def _names(handlers: Iterable[ast.ExceptHandler]) -> frozenset[str]:
    types = (one.type or ast.Name("BaseException") for one in handlers)
    return frozenset(last_name(node) for one in types for node in ast.walk(one))
