"""Which calls are followed. A call that is not has an unknown result, and may have done anything to its arguments.

The walk spends its time on the script's own file and on functions that speak of training. Plotting, logging and the
inside of a large network in another file are followed only a little way.
"""

import ast
from weakref import WeakKeyDictionary

from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.values import Function
from trainlint.scripts.syntax.source import last_line

MAX_CALL_DEPTH = 20
MAX_BLOCK_DEPTH = 80
MAX_STATEMENTS = 30_000  # in one program; after that only the script's own functions are followed, once each
MAX_SIDE_STATEMENTS = 4_000  # after that only central and short functions are followed
MAX_DETOUR = 3  # calls in a row of functions that are not central
SHORT_FUNCTION = 8  # lines
# A function is followed until its calls add up to this many lines, and at least this many times.
CENTRAL_LINES, CENTRAL_CALLS = 600, 4
SIDE_LINES, SIDE_CALLS = 120, 1

_speaks_of_training: WeakKeyDictionary[ast.AST, bool] = WeakKeyDictionary()


def is_central(m: Machine, function: Function) -> bool:
    node, source = function.node, function.scope.source
    if source is m.main or isinstance(node, ast.Lambda):
        return True
    if node not in _speaks_of_training:
        start = node.body[1].lineno if len(node.body) > 1 and ast.get_docstring(node, clean=False) else node.lineno
        code = "\n".join([source.lines[node.lineno - 1], *source.lines[start - 1 : last_line(node)]])
        _speaks_of_training[node] = m.library.training_words.search(code) is not None
    return _speaks_of_training[node]


def may_follow(m: Machine, function: Function) -> bool:
    node = function.node
    if node in m.stack or len(m.stack) >= MAX_CALL_DEPTH or m.block.depth >= MAX_BLOCK_DEPTH:
        return False
    calls, lines = m.calls[node], last_line(node) - node.lineno + 1
    is_own, is_late = function.scope.source is m.main, m.statements > MAX_SIDE_STATEMENTS
    if m.statements > MAX_STATEMENTS or (is_late and m.block.detached):
        return is_own and not calls
    if is_central(m, function) or lines <= SHORT_FUNCTION:
        return calls < CENTRAL_CALLS or calls * lines < CENTRAL_LINES
    return not is_late and m.detour < MAX_DETOUR and (calls < SIDE_CALLS or calls * lines < SIDE_LINES)
