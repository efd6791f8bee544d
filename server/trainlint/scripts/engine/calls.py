"""Calls: the project's functions are followed, and the library is asked about the rest."""

import ast
from collections.abc import Sequence
from functools import partial

from trainlint.scripts.effects import Effect
from trainlint.scripts.engine import access, imports, instances, iteration, limits
from trainlint.scripts.engine.machine import (
    FALLS,
    RETURNS,
    Machine,
)
from trainlint.scripts.engine.trace import Assign, Binding, Call, Detached, Invocation, With
from trainlint.scripts.engine.values import (
    Attribute,
    Bound,
    Class,
    Const,
    Either,
    External,
    Function,
    Instance,
    Mapping,
    Parameter,
    Result,
    Scope,
    SettingLabel,
    Super,
    Unknown,
    Value,
    objects,
    options,
    outside_class,
)
from trainlint.scripts.syntax.source import Node
from trainlint.scripts.syntax.uses import uses_of

MAX_CALLEES = 6  # of one call whose target depends on a condition

_REWRITING_METHODS = ("update", "pop", "clear")
_METHODS = frozenset((Attribute, Bound, Function))


def evaluate_call(m: Machine, node: ast.Call) -> Value:
    receiver, method, written = None, "", node.func
    if type(written) is ast.Attribute:
        base = m.evaluate(written.value)
        callee = access.read_method(m, base, written)
        # `a.b(...)` may also call an object that is kept in `a.b`, as a layer is.
        is_method = type(callee) in _METHODS or (
            type(callee) is Either and not _METHODS.isdisjoint(map(type, callee.options))
        )
        if is_method and type(base) is not External and type(base) is not imports.Module:
            receiver, method = base, written.attr
    else:
        callee = m.evaluate(written)
    args: list[Value] = []
    keywords: dict[str, Value] = {}
    spread: list[Value] = []
    for argument in node.args:
        if type(argument) is not ast.Starred:
            (spread or args).append(m.evaluate(argument))
        elif (known := iteration.members(m, value := m.evaluate(argument.value))) is None or spread:
            spread.append(value)
        else:
            args += known
    for keyword in node.keywords:
        value = m.evaluate(keyword.value)
        if keyword.arg is not None:
            keywords[keyword.arg] = value
        elif not _spread_keywords(m, value, keywords):
            spread.append(value)
    return call(m, node, callee, args, keywords, spread, receiver, method)


def _spread_keywords(m: Machine, value: Value, keywords: dict[str, Value]) -> bool:
    """Add the entries of `**value`, and say whether those are all."""
    mappings = [option for option in objects(value) if isinstance(option, Mapping)]
    for key in {key: None for mapping in mappings for key in mapping.entries if isinstance(key, str)}:
        keywords[key] = access.read_item(m, value, Const(key))
    return bool(mappings) and len(mappings) == len(objects(value)) and not any(one.is_open for one in mappings)


def call(
    m: Machine,
    node: Node,
    callee: Value,
    args: list[Value],
    keywords: dict[str, Value],
    spread: Sequence[Value] = (),
    receiver: Value | None = None,
    method: str = "",
) -> Value:
    """Record a call and work out its result."""
    if type(callee) is Either and len(callee.options) <= MAX_CALLEES and any(map(_is_known, callee.options)):
        return _call_each(m, node, callee, args, keywords, spread, receiver, method)
    if type(callee) is Bound and type(callee.target) is not Function:  # a partial
        return call(m, node, callee.target, [*callee.args, *args], callee.keywords | keywords, spread)
    if type(callee) is Attribute and not method:  # a method that was kept in a variable
        receiver, method = (callee.base, callee.name) if isinstance(node, ast.Call) else (None, "")
    event = m.record(Call, node)
    event.callee, event.args, event.keywords = callee, args, keywords
    event.spread = tuple(spread)
    event.arguments = (*args, *keywords.values(), *spread) if keywords or spread else tuple(args)
    event.receiver, event.method = receiver.receiver if type(receiver) is Super else receiver, method
    event.name, event.result, event.skipped, event.binding = "", m.none, None, None
    event.followed, event.api = False, m.library.member(method)
    if type(callee) is Attribute and event.receiver is not None and (cls := outside_class(event.receiver)):
        event.api = m.library.method(cls, method)
    elif type(callee) is Result and (cls := outside_class(callee)):
        event.api = m.library.method(cls, "__call__")
    event.result = _dispatch(m, event, callee) or _leave_unknown(m, event)
    return event.result


def _is_known(callee: Value) -> bool:
    return isinstance(callee, (Function, Bound, Class, Instance, External)) or (
        isinstance(callee, Result) and callee.wraps is not None
    )


def _call_each(
    m: Machine,
    node: Node,
    callee: Either,
    args: list[Value],
    keywords: dict[str, Value],
    spread: Sequence[Value],
    receiver: Value | None,
    method: str,
) -> Value:
    results = Unknown().attrs

    def side(target: Value) -> int:
        if isinstance(target, Const):
            return 0
        own = target.base if isinstance(target, Attribute) else receiver if isinstance(target, Either) else None
        if isinstance(target, Bound) and target.args:
            own = target.args[0]
        narrowed = [m.narrow(argument) for argument in args]
        m.write(results, RETURNS, call(m, node, target, narrowed, keywords, spread, receiver and own, method))
        return FALLS

    m.fork(callee.condition, lambda: side(callee.yes), lambda: side(callee.no), m.place(node))
    return results.get(RETURNS) or Unknown()


def _dispatch(m: Machine, event: Call, callee: Value) -> Value | None:
    if type(callee) is External:
        if callee.name.endswith(".__init__") and instances.initialises_base(m, event):
            return m.none
        event.name, event.api = callee.name, callee.api
        if callee.api.result is not None:
            return callee.api.result(m, event)
        if callee.api.does(Effect.PURE):
            return m.intern((callee.name, *event.keywords), event.arguments, partial(Result, event))
        return None
    if type(callee) is Function:
        return follow(m, callee, event.args, event.keywords, event)
    if type(callee) is Bound and type(callee.target) is Function:
        return follow(m, callee.target, [*callee.args, *event.args], callee.keywords | event.keywords, event)
    if type(callee) is Class:
        return instances.create(m, callee, event)
    if type(callee) is Instance:
        names = [name[1:] for name in m.library.names(Effect.RUNS_MODULE) if callee.cls.outside_bases]
        method = next(filter(None, map(callee.cls.lookup, ("__call__", *names))), None)
        return follow(m, method, [callee, *event.args], event.keywords, event) if type(method) is Function else None
    if type(callee) is Result and callee.wraps is not None:
        return _dispatch(m, event, m.narrow(callee.wraps))
    if type(callee) is Attribute and callee.name == "__init__" and instances.initialises_base(m, event):
        return m.none
    return event.api.result(m, event) if event.receiver is not None and event.api.result is not None else None


def _leave_unknown(m: Machine, event: Call) -> Value:
    """The callee is out of sight, so a function handed to it may be called at any time."""
    result = Result(event)
    for argument in event.arguments:
        if type(argument) is Function:
            run_detached(m, argument)
        elif type(argument) is Bound and type(argument.target) is Function:
            run_detached(m, argument.target, argument.args, argument.keywords)
    return result


def run_detached(
    m: Machine,
    function: Function,
    args: Sequence[Value] = (),
    keywords: dict[str, Value] | None = None,
    *,
    is_wanted: bool = False,
) -> None:
    """Walk a function whose caller is not known. One that `is_wanted` is entered with all that it calls."""

    def walk() -> int:
        outer, m.enters_all = m.enters_all, m.enters_all or is_wanted
        follow(m, function, list(args), keywords or {}, None, more=True)
        m.enters_all = outer
        return FALLS

    m.merge(Unknown(), m.attempt(Detached(m.block, function), walk), (FALLS, {}))


def follow(
    m: Machine,
    function: Function,
    args: list[Value],
    keywords: dict[str, Value],
    event: Call | None,
    more: bool = False,
) -> Value | None:
    """Walk a function's body. With `more`, the caller may pass more than is given here. None if it is skipped."""
    arguments = (*args, *keywords.values())
    if event is not None:
        event.binding = Binding(function, args, keywords)
    if not limits.enters(m, function, arguments, event):
        if event is not None:
            event.skipped = function
        _forget_stored(m, function, arguments)
        return None
    node = function.node
    m.world.raise_if_cancelled()
    m.calls[node] = m.calls.get(node, 0) + 1
    if m.block.detached is None:
        m.reached.add(function.place)
    if event is not None:
        event.followed = True
    outer = m.scope, m.block, m.statement
    mark = m.mark()
    m.stack.append(node)
    m.block = invocation = Invocation(m.block, function, event)
    if function.decorators:
        m.block = With(m.block, function.decorators)
        for decorator in (one.made_by for one in function.decorators if one.made_by):
            keywords = decorator.api.passes(m, decorator, function) | keywords if decorator.api.passes else keywords
    m.scope = scope = Scope(function.scope.source, function.scope, function)
    m.statement = function.statement
    _bind_parameters(m, function, args, keywords, more or (event is not None and bool(event.spread)))
    if isinstance(node, ast.Lambda):
        result = m.evaluate(node.body)
    else:
        ends = m.run(node.body)
        result = scope.cells.get(RETURNS) or (Const(None, function.place) if ends else Unknown())
        if ends & FALLS and ends & RETURNS:
            result = m.either(Unknown(), result, m.none)
    m.stack.pop()
    m.settle(scope.cells, mark)
    m.scope, m.block, m.statement = outer
    invocation.result = scope.yielded or result
    return invocation.result


def _forget_stored(m: Machine, skipped: Function, arguments: Sequence[Value]) -> None:
    """A function that is not followed may set what it is handed, as `init_distributed(args)` sets `args.rank`."""
    holders = [one for argument in arguments for one in options(argument) if type(one) in (Mapping, Instance)]
    if not holders:
        return
    uses = uses_of(skipped.scope.source, skipped.node)
    rewrites = ("setattr",) in uses.called or not uses.methods.isdisjoint(_REWRITING_METHODS)
    for holder in holders:
        cells = holder.entries if isinstance(holder, Mapping) else holder.attrs
        for name in [key for key in cells if isinstance(key, str)] if rewrites else uses.stored:
            old = cells.get(name) or (holder.cls.lookup(name) if isinstance(holder, Instance) else None)
            if old is not None and Const in map(type, options(old)):
                m.write(cells, name, Unknown(name, (old,)))


def _declared_record(m: Machine, parameter: ast.arg) -> Value | None:
    """An argument that is not known, and is annotated with one of the project's dataclasses, has that one's fields."""
    cls = m.evaluate(parameter.annotation) if type(parameter.annotation) is ast.Name else None
    if type(cls) is not Class or not instances.is_record(cls) or cls.lookup("__init__"):
        return None
    made = instances.create(m, cls, None)
    made.is_declared = True
    return made


def _bind_parameters(m: Machine, function: Function, args: list[Value], keywords: dict[str, Value], more: bool) -> None:
    signature = function.node.args
    positional = signature.posonlyargs + signature.args
    bound: list[tuple[ast.arg, Value]] = list(zip(positional, args, strict=False))
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(signature.defaults))
    defaults += signature.defaults + signature.kw_defaults
    rest = dict(keywords)
    for position, parameter in enumerate((positional + signature.kwonlyargs)[len(bound) :], len(bound)):
        name, default = parameter.arg, defaults[position]
        value = rest.pop(name, None)
        if value is None and default is not None:
            value = m.evaluate(default)
            if more:
                is_number = isinstance(value, Const) and type(value.value) is int
                value = value.as_default(SettingLabel.of_default(name)) if is_number and type(value) is Const else None
        bound.append((parameter, value or _declared_record(m, parameter) or Parameter(name)))
    if signature.vararg:
        bound.append((signature.vararg, m.seq("tuple", args[len(positional) :], exact=not more)))
    if signature.kwarg:
        bound.append((signature.kwarg, Mapping(dict(rest.items()), m.block, is_open=more)))
    for parameter, value in bound:  # no branch has begun in the function, so there is nothing to take back
        m.scope.cells[parameter.arg] = value
        event = m.record(Assign, parameter)
        event.name, event.value = parameter.arg, value
