"""Statements. Each returns the ways in which it can end, as the bits of `machine`."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from trainlint.scripts.effects import Effect
from trainlint.scripts.engine import access, calls, expressions, imports, iteration
from trainlint.scripts.engine.expressions import assign
from trainlint.scripts.engine.limits import MAX_BLOCK_DEPTH
from trainlint.scripts.engine.machine import BREAKS, CONTINUES, FALLS, RETURNS, Machine
from trainlint.scripts.engine.trace import Block, Hole, Loop, Try, With
from trainlint.scripts.engine.values import (
    Carried,
    Class,
    Const,
    External,
    Function,
    Instance,
    Mapping,
    Result,
    Scope,
    Seq,
    Unknown,
    Value,
    options,
)
from trainlint.scripts.syntax.source import FunctionNode, statements_in

MAX_UNROLLED = 12  # rounds of loops over short literal lists, nested ones multiplied
_PLAIN_BASES = ("builtins.object", "abc.ABC", "typing.Generic")


def run(m: Machine, body: Sequence[ast.stmt]) -> int:
    holes = m.scope.source.holes
    left = 0
    for position, node in enumerate(body):
        m.statement, m.continues_if = node, None
        m.statements += 1
        if node.lineno in holes:
            m.record(Hole, node).text = holes[node.lineno]
        handler = _HANDLERS.get(type(node))
        ends = handler(m, node) if handler else None
        if ends is None or ends == FALLS:
            continue
        left |= ends & ~FALLS
        if not ends & FALLS:
            return left
        if position + 1 < len(body) and m.block.depth < MAX_BLOCK_DEPTH:
            return _run_unless_left(m, body[position + 1 :], left, m.continues_if if type(node) is ast.If else None)
    return left | FALLS


def _run_unless_left(m: Machine, rest: Sequence[ast.stmt], left: int, guard: tuple[Value, bool] | None) -> int:
    condition, taken = guard or (Unknown(), True)
    stays = m.attempt(m.arm(condition, taken), lambda: run(m, rest))
    return m.merge(condition, stays, (left, {})) if taken else m.merge(condition, (left, {}), stays)


def _assign(m: Machine, node: ast.Assign) -> None:
    value = expressions.evaluate(m, node.value)
    for target in node.targets:
        assign(m, target, value)


def _annotated(m: Machine, node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(m, node.target, expressions.evaluate(m, node.value))


def _augmented(m: Machine, node: ast.AugAssign) -> None:
    old, operand = expressions.evaluate(m, node.target), expressions.evaluate(m, node.value)
    if isinstance(old, Seq) and old.kind == "list" and isinstance(node.op, ast.Add):
        extend(m, old, operand, node.value)
    else:
        assign(m, node.target, expressions.apply_operator(m, node, node.op, old, operand))


def extend(m: Machine, seq: Seq, more: Value, node: ast.expr) -> None:
    if isinstance(more, Seq):
        added = list(dict.fromkeys(seq.added + more.added))  # with the conditions under which its members got in
        m.add(seq, more.contents.inputs, exact=more.contents.exact)
        if not more.contents.exact:
            seq.added = added
    else:
        m.add(seq, [expressions.some_member(m, more, node)], exact=False)


def _expression(m: Machine, node: ast.Expr) -> int:
    if type(node.value) is ast.Constant:
        return FALLS
    value = expressions.evaluate(m, node.value)
    exits = isinstance(value, Result) and value.made_by.does(Effect.EXITS)
    return 0 if exits and value.made_by and value.made_by.node is node.value else FALLS


def _return(m: Machine, node: ast.Return) -> int:
    m.write(m.scope.cells, RETURNS, expressions.evaluate(m, node.value) if node.value else m.none)
    return RETURNS


def _raise(m: Machine, node: ast.Raise) -> int:
    raised = expressions.evaluate(m, node.exc) if node.exc else None
    if node.exc and isinstance(raised, External):  # Python calls a class that is raised
        calls.call(m, node.exc, raised, [], {})
    return 0


def _assert(m: Machine, node: ast.Assert) -> None:
    expressions.evaluate(m, node.test)


def _delete(m: Machine, node: ast.Delete) -> None:
    """Deleting an attribute is recorded as a store of None. A deleted entry of a mapping is unknown."""
    for target in node.targets:
        if isinstance(target, ast.Attribute):
            assign(m, target, m.none)
        elif isinstance(target, ast.Subscript) and isinstance(base := m.evaluate(target.value), Mapping):
            key = m.evaluate(target.slice)
            access.write_entry(m, base, key.value, Unknown()) if isinstance(key, Const) else access.forget(base)


def _if(m: Machine, node: ast.If) -> int:
    if m.block.depth > 2 * MAX_BLOCK_DEPTH:
        m.record(Hole, node).text = m.scope.source.code(node)
        return FALLS
    condition = expressions.condition_of(m, node.test)
    otherwise = partial(run, m, node.orelse) if node.orelse else None
    return m.fork(condition, partial(run, m, node.body), otherwise, m.place(node))


def _one_of(m: Machine, bodies: Sequence[Callable[[], int]]) -> int:
    if len(bodies) == 1:
        return bodies[0]()
    middle = len(bodies) // 2
    return m.fork(Unknown(), lambda: _one_of(m, bodies[:middle]), lambda: _one_of(m, bodies[middle:]))


def _clause(m: Machine, names: Sequence[str | None], body: Sequence[ast.stmt]) -> Callable[[], int]:
    def walk() -> int:
        for name in filter(None, names):
            m.write(m.scope.cells, name, Unknown(name))
        return run(m, body)

    return walk


def _match(m: Machine, node: ast.Match) -> int:
    expressions.evaluate(m, node.subject)
    cases = [_clause(m, [getattr(n, "name", None) for n in ast.walk(case.pattern)], case.body) for case in node.cases]
    last = node.cases[-1]
    total = isinstance(last.pattern, ast.MatchAs) and last.pattern.pattern is None and last.guard is None
    return _one_of(m, cases if total else [*cases, lambda: FALLS])


def _try(m: Machine, node: ast.Try) -> int:
    outer = m.block
    m.block = Try(outer, node)
    ends = run(m, node.body)
    m.block = outer
    rest = _clause(m, (), node.orelse) if ends & FALLS else lambda: ends
    ends = (ends & ~FALLS) | _one_of(m, [rest, *(_clause(m, [one.name], one.body) for one in node.handlers)])
    final = run(m, node.finalbody)
    return (ends if final & FALLS else 0) | (final & ~FALLS)


def _with(m: Machine, node: ast.With) -> int:
    outer = m.block
    for item in node.items:
        manager = entered = expressions.evaluate(m, item.context_expr)
        managers = [manager]
        if isinstance(manager, Seq) and manager.added:  # a generator under `@contextmanager`
            entered = m.any_of([value for value, _ in manager.added])
            inner = [block for block in manager.added[0][1].outward() if block.depth > m.block.depth]
            managers += [one for block in inner if isinstance(block, With) for one in block.managers]
            for block in inner:
                if isinstance(block, Try):
                    m.block = Try(m.block, block.statement)
        elif isinstance(manager, Instance) and manager.cls.lookup("__enter__"):
            entered = Unknown(inputs=(manager,))
        m.block = With(m.block, tuple(managers))
        if item.optional_vars is not None:
            assign(m, item.optional_vars, entered)
    ends = run(m, node.body)
    m.block = outer
    return ends


def _for(m: Machine, node: ast.For) -> int:
    iterable = expressions.evaluate(m, node.iter)
    known = iteration.members(m, iterable)
    breaks = any(isinstance(inner, ast.Break) for inner in statements_in(node.body)) if known else False
    if not known or breaks or len(known) * m.unrolled > MAX_UNROLLED:
        return _loop(m, node, iterable)
    outer, m.unrolled = m.unrolled, m.unrolled * len(known)
    ends = 0
    for member in known:
        m.statement = node
        assign(m, node.target, member)
        returned = m.scope.cells.get(RETURNS)
        ends |= run(m, node.body)
        if ends & RETURNS and returned is not None:
            m.write(m.scope.cells, RETURNS, m.any_of([returned, m.scope.cells[RETURNS]]))
    m.unrolled = outer
    return (ends & RETURNS) | run(m, node.orelse)


def _loop(m: Machine, node: ast.For | ast.While, iterable: Value | None = None) -> int:
    loop = Loop(m.block, m.place(node), iterable)
    cells = m.scope.cells

    def one_round() -> int:
        for name in m.scope.source.assigned_in(node):
            if (old := cells.get(name)) is not None and Const in map(type, options(old)):
                m.write(cells, name, m.each(old, lambda one: Carried(one, loop) if type(one) is Const else one))
        if isinstance(node, ast.While):
            expressions.evaluate(m, node.test)
        elif iterable is not None:
            loop.element = iteration.element(m, iterable, loop)
            assign(m, node.target, loop.element)
        return run(m, node.body)

    ends, writes = m.attempt(loop, one_round)
    loop.breaks, loop.repeats = bool(ends & (BREAKS | RETURNS)), bool(ends & (FALLS | CONTINUES))
    m.merge(Unknown(), (ends, writes), (FALLS, {}))
    return (ends & RETURNS) | (FALLS if ends & BREAKS else 0) | run(m, node.orelse)


def _function(m: Machine, node: FunctionNode) -> None:
    decorators = node.decorator_list
    if decorators and any(isinstance(one, ast.Attribute) and one.attr in ("setter", "deleter") for one in decorators):
        return
    scope = m.scope
    in_class = scope.parent is not None and scope.function is None
    function = Function(node, scope.parent if in_class and scope.parent else scope, node)
    if decorators:
        function.decorators = tuple(expressions.evaluate(m, decorator) for decorator in decorators)
    m.functions[node] = function
    m.write(scope.cells, node.name, function)


def _class(m: Machine, node: ast.ClassDef) -> None:
    outer = m.scope
    bases = [expressions.evaluate(m, base) for base in node.bases if not isinstance(base, ast.Subscript)]
    bases += [expressions.evaluate(m, base.value) for base in node.bases if isinstance(base, ast.Subscript)]
    decorators = tuple(expressions.evaluate(m, decorator) for decorator in node.decorator_list)
    cls = Class(node, outer, [base for base in bases if getattr(base, "name", "") not in _PLAIN_BASES], decorators)
    m.scope = Scope(outer.source, outer)
    m.scope.cells = cls.attrs
    block, m.block = m.block, Block(m.block)
    m.for_good(lambda: run(m, node.body))
    m.scope, m.block = outer, block
    for name, member in cls.attrs.items():
        if type(member) is Function and member.node in node.body:
            member.owner = cls
        elif cls.extends(Effect.ENUMERATION):
            cls.attrs[name] = Unknown()
    m.write(outer.cells, node.name, cls)


def _outer_names(m: Machine, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        scope = m.scope.module if isinstance(node, ast.Global) else m.scope.parent
        while scope is not None and scope.parent is not None and name not in scope.cells:
            scope = scope.parent
        m.scope.outer_names[name] = scope or m.scope


_HANDLERS: dict[type, Callable[[Machine, Any], int | None]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Delete: _delete,
    ast.Break: lambda m, node: BREAKS,
    ast.Continue: lambda m, node: CONTINUES,
    ast.If: _if,
    ast.Match: _match,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _loop,
    ast.FunctionDef: _function,
    ast.AsyncFunctionDef: _function,
    ast.ClassDef: _class,
    ast.Import: lambda m, node: imports.run_import(m, node),
    ast.ImportFrom: lambda m, node: imports.run_import_from(m, node),
    ast.Global: _outer_names,
    ast.Nonlocal: _outer_names,
}
