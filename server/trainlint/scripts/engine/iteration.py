"""What a loop takes from a value."""

from trainlint.scripts.effects import Effect
from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.trace import Loop
from trainlint.scripts.engine.values import Const, Either, Element, Mapping, Result, Seq, Value, is_a


def members(m: Machine, value: Value) -> list[Value] | None:
    """Every member in order, where all are known."""
    if isinstance(value, Seq):
        return list(value.contents.inputs) if value.contents.exact else None
    if isinstance(value, Mapping):
        return None if value.is_open else [Const(key) for key in value.entries]
    if isinstance(value, Result) and value.made_by.args:
        call = value.made_by
        if call.does(Effect.ITERATES):
            return members(m, call.args[0])
        if call.name in ("builtins.enumerate", "builtins.zip") and not call.spread:
            columns = [members(m, argument) for argument in call.arguments]
            known = [column for column in columns if column is not None]
            if len(known) != len(columns):
                return None
            if call.name == "builtins.enumerate":
                known.insert(0, [Const(index) for index in range(len(known[0]))])
            return [m.seq("tuple", row) for row in zip(*known, strict=False)]
    return None


def element(m: Machine, value: Value, loop: Loop) -> Value:
    """The member of one round, whichever round it is."""
    if isinstance(value, Either):
        return m.each(value, lambda option: element(m, option, loop))
    if isinstance(value, Seq) and value.contents.inputs:
        known = value.contents.inputs
        if not any(isinstance(member, Const) for member in known):
            return m.any_of(known)
    if isinstance(value, Result) and value.made_by.args:
        call = value.made_by
        if call.does(Effect.ITERATES):
            return element(m, call.args[0], loop)
        if call.name == "builtins.enumerate":
            return m.seq("tuple", [Element(value, loop), element(m, call.args[0], loop)])
        if call.name == "builtins.zip" and not call.spread:
            return m.seq("tuple", [element(m, argument, loop) for argument in call.args])
        if call.name == "itertools.chain" and not call.spread:
            return m.any_of([element(m, argument, loop) for argument in call.args])
    return Element(called_loader(value) or value, loop)


def called_loader(value: Value) -> Value | None:
    """The `loader` of `loader()`. Calling Paddle's loader gives its iterator."""
    call = value.made_by
    return call.callee if call and not call.arguments and is_a(call.callee, Effect.LOADER) else None
