"""A function has no `return`, and its result is used.

Such a function returns `None`. A `forward` that only assigns its last value gives `None` to the loss, and a function
that trains one epoch gives it to the line that prints the loss. The error appears where the result is used, which may
be far away and much later.

## Wrong
```python
import torch

def mean_loss(losses):
    mean = torch.stack(losses).mean()

print(f"{mean_loss([torch.ones(1)]):.3f}")
```

## Right
```python
import torch

def mean_loss(losses):
    return torch.stack(losses).mean()

print(f"{mean_loss([torch.ones(1)]):.3f}")
```

## Fix
Where a `forward` ends by setting a variable, return that variable. It is not safe: another value may be meant.
"""

import ast
from collections.abc import Iterator
from typing import cast

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Assign, Call, Event, Operator, Unpack
from trainlint.scripts.engine.values import Const, Element, Function, Value
from trainlint.scripts.model.code.methods import built_networks
from trainlint.scripts.model.code.signatures import has_sure_callee, signature_of
from trainlint.scripts.model.code.tuples import uses_as_scalar, uses_as_tensor
from trainlint.scripts.model.program import Program, method_name
from trainlint.scripts.model.reach import is_caught, is_tested, runs_as_configured
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place
from trainlint.scripts.syntax.uses import uses_of
from trainlint.scripts.syntax.variables import variable_set_by

FIX_SUITS_EVERY_CALLER = True


def check(program: Program) -> Iterator[Report]:
    own = (call for call in program.calls if call.binding and (call.skipped or type(call.result) is Const))
    empty = {_origin(call.result): (call, function) for call in own if (function := _returns_nothing(call))}
    judged = {call.binding.function for call in program.calls if call.binding and call.discarded}
    for use, value in _uses(program) if empty else ():
        if _origin(value) not in empty or is_tested(use, value) or is_caught(use, "TypeError", "AttributeError"):
            continue
        if runs_as_configured(use):
            call, function = empty.pop(_origin(value))
            judged.add(function)
            message = Message("`{name}` has no `return`, so its result is `None`, but it is used.", name=function.name)
            end = Place(function.place.source, _last_statement(function))
            related = [(use.place, Message("used here")), (end, Message("the function ends here"))]
            yield Report(call, Severity.ERROR, message, related, fails_at=[use.place])
    for cls, network in built_networks(program).items():  # a block that a container runs has no call of its own
        forward = cls.attrs.get(method_name(E.RUNS_MODULE))
        if network.created and type(forward) is Function and forward not in judged and (lost := _lost_result(forward)):
            message = Message(
                "`{cls}.forward` computes {value} and does not return it.", cls=cls.name, value=lost.quote
            )
            ending = edits.insert_after(lost.source, _last_statement(forward), f"return {lost.code}")
            fix = edits.fix(Message("Return {value}", value=lost.quote), ending)
            yield Report(network.created, Severity.ERROR, message, fixes=[fix], place=lost)


def _last_statement(function: Function) -> ast.stmt:
    return cast(ast.FunctionDef, function.node).body[-1]


def _lost_result(function: Function) -> Place | None:
    """The variable that a function sets in its last statement, if it returns nothing and stores nothing."""
    source, node = function.place
    if type(node) is not ast.FunctionDef or type(last := node.body[-1]) is not ast.Assign:
        return None
    name, uses = variable_set_by(last), uses_of(source, node)
    if not name or name.startswith("_") or uses.returns or uses.changes_objects or source.holes:
        return None
    return Place(source, last.targets[0])


def _origin(value: Value) -> object:
    """A variable at the top of a script holds a copy of a constant."""
    return value.written if type(value) is Const and value.written else value


def _returns_nothing(call: Call) -> Function | None:
    if call.binding is None or call.discarded:
        return None
    function = call.binding.function
    source, node = function.place
    if type(node) is not ast.FunctionDef or node.name == "__init__" or uses_of(source, node).returns or source.holes:
        return None
    last = node.body[-1]
    is_stub = isinstance(last, (ast.Pass, ast.Raise)) or type(getattr(last, "value", None)) is ast.Constant
    return function if not is_stub and signature_of(call) and has_sure_callee(call) else None


def _uses(program: Program) -> Iterator[tuple[Event, Value]]:
    yield from (*uses_as_tensor(program), *uses_as_scalar(program))
    yield from ((one, one.left) for one in program.events_of(Operator) if one.name in ("Add", "Mult"))
    yield from ((one, one.right) for one in program.events_of(Operator) if one.name in ("Add", "Mult"))
    yield from ((call, call.callee) for call in program.object_calls)
    writes: list[Unpack | Assign] = [*program.events_of(Unpack), *program.assigns]
    for write in writes:
        if type(write.value) is Element:
            yield write, write.value.base
        elif type(write) is Unpack:
            yield write, write.value
