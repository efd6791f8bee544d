"""The value of an expression, and assignment to one."""

import ast
from collections.abc import Callable
from typing import Any

from trainlint.scripts.engine import access, calls, iteration
from trainlint.scripts.engine.machine import MAX_MEMBERS, Machine
from trainlint.scripts.engine.operators import operate
from trainlint.scripts.engine.trace import Lookup, Loop, Operator, Read, TestedFunction, Unpack
from trainlint.scripts.engine.values import (
    Class,
    Const,
    Element,
    External,
    Function,
    Instance,
    Item,
    Mapping,
    Result,
    Scope,
    Seq,
    Unknown,
    Value,
)
from trainlint.scripts.syntax.source import Node

MAX_UNROLLED_MEMBERS = 8

_HAS_KEYS = (Mapping, Result, Seq, Element, Item)  # to read a key that one of these lacks is an event

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def evaluate(m: Machine, node: ast.expr) -> Value:
    if type(node) is ast.Name:  # most expressions are one of these, so they do not go through the table
        value = m.scope.cells.get(node.id)
        return access.read_name(m, node.id) if value is None or value.is_looked_into else value
    if type(node) is ast.Constant:
        return Const(node.value, (m.scope.source, node))
    if type(node) is ast.Attribute:
        base = evaluate(m, node.value)
        if node.attr in m.recorded_attributes:
            event = m.record(Read, node)
            event.base, event.api = base, m.library.member(node.attr)
        found = access.read_attribute(m, base, node.attr)
        is_recorded = type(base) in (Instance, Mapping, Seq, Result, Class)
        return access.look_up(m, base, node.attr, found, node) if is_recorded else found
    if type(node) is ast.Call:
        return calls.evaluate_call(m, node)
    handler = _HANDLERS.get(type(node))
    return handler(m, node) if handler else Unknown()


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    if type(target) is ast.Name:
        access.write_name(m, target.id, value, target)
    elif isinstance(target, ast.Attribute):
        access.write_attribute(m, evaluate(m, target.value), target.attr, value, target)
    elif isinstance(target, ast.Subscript):
        base = evaluate(m, target.value)
        access.write_item(m, base, evaluate(m, target.slice), value, target)
    elif isinstance(target, (ast.Tuple, ast.List)):
        m.record(Unpack, target).value = value
        for part, member in zip(target.elts, access.unpack(m, value, target.elts), strict=True):
            assign(m, part, member)
    elif isinstance(target, ast.Starred):
        assign(m, target.value, value)


def _subscript(m: Machine, node: ast.Subscript) -> Value:
    base, key = evaluate(m, node.value), evaluate(m, node.slice)
    found = access.read_item(m, base, key)
    if type(key) is Const and key.certain and type(key.value) is str and type(base) in _HAS_KEYS:
        access.look_up(m, base, key.value, Item(base, key) if type(base) is Seq else found, node)
    elif type(node.slice) is ast.Tuple and type(base) in (Seq, Result):
        event = m.record(Lookup, node)
        event.base, event.name = base, ""
    return found


def _sequence(m: Machine, node: ast.List | ast.Tuple | ast.Set) -> Value:
    values: list[Value] = []
    exact = len(node.elts) <= MAX_MEMBERS
    for part in node.elts if exact else [part for part in node.elts if not isinstance(part, ast.Constant)]:
        if isinstance(part, ast.Starred):
            spread = evaluate(m, part.value)
            known = iteration.members(m, spread)
            exact = exact and known is not None
            values += [some_member(m, spread, part)] if known is None else known
        else:
            values.append(evaluate(m, part))
    return m.seq(type(node).__name__.lower(), values, exact=exact)


def some_member(m: Machine, iterable: Value, node: ast.expr) -> Value:
    return iteration.element(m, iterable, Loop(m.block, m.place(node), iterable))


def _dict(m: Machine, node: ast.Dict) -> Value:
    mapping = Mapping({}, m.block)
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key = None if key_node is None else evaluate(m, key_node)
        value = evaluate(m, value_node)
        if key is None:
            update(m, mapping, value)
        elif isinstance(key, Const):
            mapping.entries[key.value] = value
        else:
            mapping.is_open = True
            mapping.others.append(value)
    return mapping


def update(m: Machine, mapping: Mapping, other: Value) -> None:
    if not isinstance(other, Mapping) or other.is_open:
        access.forget(mapping)
        mapping.others += other.others if isinstance(other, Mapping) else [Unknown(inputs=(other,))]
    if isinstance(other, Mapping):
        for key, value in list(other.entries.items()):
            access.write_entry(m, mapping, key, value)


def _comprehension(m: Machine, node: Comprehension) -> Value:
    outer = m.scope
    made = m.seq("generator" if isinstance(node, ast.GeneratorExp) else "list", ())
    m.scope = Scope(outer.source, outer, outer.function)
    _generate(m, node, node.generators, made)
    m.scope = outer
    if not isinstance(node, ast.DictComp):
        return made
    mapping = Mapping({}, m.block, is_open=not made.contents.exact)
    for pair in made.contents.inputs:
        key, value = pair.contents.inputs if isinstance(pair, Seq) else (pair, pair)
        if isinstance(key, Const) and not mapping.is_open:
            mapping.entries[key.value] = value
        else:
            mapping.is_open = True
            mapping.others.append(value)
    return mapping


def _generate(m: Machine, node: Comprehension, clauses: list[ast.comprehension], made: Seq) -> None:
    if not clauses:
        if isinstance(node, ast.DictComp):
            value: Value = m.seq("tuple", [evaluate(m, node.key), evaluate(m, node.value)])
        else:
            value = evaluate(m, node.elt)
        m.add(made, [value], exact=m.block is made.block)
        return
    clause, outer = clauses[0], m.block
    iterable = evaluate(m, clause.iter)
    known = iteration.members(m, iterable)
    if not known or len(known) > MAX_UNROLLED_MEMBERS or len(node.generators) > 2:
        m.block = loop = Loop(outer, m.place(node), iterable)
        loop.element = iteration.element(m, iterable, loop)
        known = [loop.element]
    start = m.block
    for member in known:
        assign(m, clause.target, member)
        for test in clause.ifs:
            condition = evaluate(m, test)
            holds = m.truth(condition)
            if holds is False:
                break
            if holds is None:
                m.block = m.arm(condition, True, m.place(test))
        else:
            _generate(m, node, clauses[1:], made)
        m.block = start
    m.block = outer


def _choose(m: Machine, condition: Value, yes: Callable[[], Value], no: Callable[[], Value], node: ast.expr) -> Value:
    known = m.truth(condition)
    if known is not None:
        return (yes if known else no)()
    place = m.place(node)
    first = m.inside(m.arm(condition, True, place), yes)
    return m.either(condition, first, m.inside(m.arm(condition, False, place), no))


def condition_of(m: Machine, node: ast.expr) -> Value:
    condition = evaluate(m, node)
    if type(condition) is Function or type(condition) is External:
        m.record(TestedFunction, node).function = condition
    return condition


def _conditional(m: Machine, node: ast.IfExp) -> Value:
    return _choose(
        m, condition_of(m, node.test), lambda: evaluate(m, node.body), lambda: evaluate(m, node.orelse), node
    )


def _boolean(m: Machine, node: ast.BoolOp, start: int = 0) -> Value:
    left = evaluate(m, node.values[start])
    if start == len(node.values) - 1:
        return left
    sides: list[Callable[[], Value]] = [lambda: _boolean(m, node, start + 1), lambda: left]
    yes, no = sides if isinstance(node.op, ast.And) else reversed(sides)
    return _choose(m, left, yes, no, node)


def apply_operator(m: Machine, node: Node, operator: ast.AST, left: Value, right: Value) -> Value:
    event = m.record(Operator, node)
    event.name, event.left, event.right = type(operator).__name__, left, right
    return operate(m, event.name, left, right)


def _binary(m: Machine, node: ast.BinOp) -> Value:
    chain = [node]  # a long sum nests to the left, deeper than recursion may go
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = evaluate(m, chain[-1].left)
    for link in reversed(chain):
        value = apply_operator(m, link, link.op, value, evaluate(m, link.right))
    return value


def _unary(m: Machine, node: ast.UnaryOp) -> Value:
    operand = evaluate(m, node.operand)
    return m.negate(operand) if isinstance(node.op, ast.Not) else operate(m, type(node.op).__name__, operand)


def _compare(m: Machine, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return apply_operator(m, node, node.ops[0], evaluate(m, node.left), evaluate(m, node.comparators[0]))
    return _compare_in_a_row(m, node)


def _compare_in_a_row(m: Machine, node: ast.Compare) -> Value:
    operands = [evaluate(m, part) for part in (node.left, *node.comparators)]
    tests = [operate(m, type(op).__name__, *operands[i : i + 2]) for i, op in enumerate(node.ops)]
    result = tests.pop()
    for test in reversed(tests):
        known = m.truth(test)
        result = m.either(test, result, test) if known is None else result if known else test
    return result


def _format(m: Machine, node: ast.JoinedStr) -> Value:
    return operate(m, "Format", Const(""), *(evaluate(m, part) for part in node.values))


def _formatted(m: Machine, node: ast.FormattedValue) -> Value:
    value = evaluate(m, node.value)
    if node.format_spec is not None and node.conversion == -1 and type(value) in (Const, Seq, Result):
        event = m.record(Operator, node.value)
        event.name, event.left, event.right = "FormatAs", value, m.none
    return value if node.format_spec is None and node.conversion == -1 else operate(m, "FormatAs", value)


def _slice(m: Machine, node: ast.Slice) -> Value:
    return operate(m, "Slice", *(evaluate(m, part) if part else m.none for part in (node.lower, node.upper, node.step)))


def _named(m: Machine, node: ast.NamedExpr) -> Value:
    value = evaluate(m, node.value)
    assign(m, node.target, value)
    return value


def _yield(m: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    value = evaluate(m, node.value) if node.value else m.none
    if m.scope.yielded is None:
        m.scope.yielded = m.seq("generator", (), exact=False)
    generator = m.scope.yielded
    m.for_good(lambda: m.add(generator, [value if isinstance(node, ast.Yield) else some_member(m, value, node)]))
    return Unknown()


_HANDLERS: dict[type, Callable[[Machine, Any], Value]] = {
    ast.Subscript: _subscript,
    ast.Lambda: lambda m, node: Function(node, m.scope, m.statement),
    ast.Await: lambda m, node: evaluate(m, node.value),
    ast.Starred: lambda m, node: Unknown(inputs=(evaluate(m, node.value),)),
    ast.List: _sequence,
    ast.Tuple: _sequence,
    ast.Set: _sequence,
    ast.Dict: _dict,
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.DictComp: _comprehension,
    ast.IfExp: _conditional,
    ast.BoolOp: _boolean,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.JoinedStr: _format,
    ast.FormattedValue: _formatted,
    ast.Slice: _slice,
    ast.NamedExpr: _named,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
