"""The loss is summed or stored across steps with its autograd graph attached.

A loss tensor refers to the graph that computed it. A running total or a list of such tensors keeps the graph of every
step in memory, so memory grows as long as the total exists.

`backward()` frees the large tensors of a graph, so each step leaves only a little. It is a warning if the total lasts
through all epochs, or if `retain_graph` or `create_graph` keeps those tensors. For one epoch's total it is an info.

The rule is silent when `backward()` is called on the total itself, and when the loop resets it.

## Wrong
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
total = 0
for epoch in range(100):
    for x in loader:
        optimizer.zero_grad()
        loss = model(x).sum()
        loss.backward()
        optimizer.step()
        total += loss
```

## Right
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
total = 0
for epoch in range(100):
    for x in loader:
        optimizer.zero_grad()
        loss = model(x).sum()
        loss.backward()
        optimizer.step()
        total += loss.detach()
```

## Fix
Detach the loss where it is kept. The numbers stay the same, so it is safe.
"""

import ast
from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.logic import is_const
from trainlint.scripts.engine.trace import Assign, Event, Invocation, Loop, Store
from trainlint.scripts.engine.values import Const, Instance, Mapping, Operation, Seq, Value, sources
from trainlint.scripts.model.networks.gradients import Backward, backwards, backwards_of, grad_enabled, training_loop
from trainlint.scripts.model.program import Program, made_by, once
from trainlint.scripts.model.training.loaders import passes
from trainlint.scripts.model.training.optimizers import steps
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place

FIX_SUITS_EVERY_CALLER = True

_KEEP = ("retain_graph", "create_graph")
_ARITHMETIC = ("Add", "Sub", "Mult", "Div")


def check(program: Program) -> Iterator[Report]:
    for step in steps(program):
        loop = training_loop(program, step.call)
        if loop and made_by(loop.iterable, E.COUNTS):  # a few steps for each batch, as of a GAN's critic
            loop = next((one for _, one in passes(program) if loop.within(one)), loop)
        if loop is None:
            continue
        outer = next((one for one in reversed(loop.loops[:-1]) if one.repeats), None)
        for one in backwards_of(program, step.call):
            for event, what in _keepers(program, one.loss, loop):
                if getattr(event, "value", None) in _differentiated(program) or grad_enabled(event) is not True:
                    continue
                at, written = _written(program, event, one)
                message = Message(
                    "{what} keeps the loss with its autograd graph, so memory grows with every step. Use `.detach()` "
                    "or `.item()`.",
                    what=what,
                )
                is_whole = any(not is_const(one.call.keywords.get(name, Const(False)), False) for name in _KEEP)
                is_lasting = outer and any(kept is event for kept, _ in _keepers(program, one.loss, outer))
                yield Report(
                    at,
                    Severity.WARNING if is_whole or is_lasting else Severity.INFO,
                    message,
                    [(one.call.place, Message("the backward pass"))]
                    + ([(event.place, Message("kept here"))] if at is not event else []),
                    [edits.fix(Message("Detach the loss"), written and edits.append(written, ".detach()"), safe=True)],
                    written,
                )


@once
def _differentiated(program: Program) -> set[Value]:
    return {value for one in backwards(program) for value in sources(one.loss)}


@once
def _sums(program: Program) -> list[Assign | Store]:
    writes: list[Assign | Store] = [*program.assigns, *program.stores]
    sums = (one for one in writes if type(one.value) is Operation and one.block.loops)
    return sorted(sums, key=lambda one: one.index)


def _holds(value: Value, loss: Value, depth: int = 6) -> bool:
    if value is loss:
        return True
    is_sum = isinstance(value, Operation) and value.operator in _ARITHMETIC
    return is_sum and depth > 0 and any(_holds(operand, loss, depth - 1) for operand in value.inputs)


def _keepers(program: Program, loss: Value, loop: Loop) -> Iterator[tuple[Event, str]]:
    """The sums and lists that take the loss in, and outlive a round of the loop."""

    def writes() -> Iterator[Assign | Store]:
        return (one for one in program.events if isinstance(one, (Assign, Store)) and one.block.within(loop))

    for event in _sums(program):
        if event.block.within(loop) and _holds(event.value, loss) and event.value is not loss and _accumulates(event):
            resets = (other for other in writes() if _same_target(other, event) and not _accumulates(other))
            if not any(resets) and _is_older(event, loop):
                yield event, event.place.quote
    for call in program.methods("append"):
        kept = call.receiver
        if not (isinstance(kept, Seq) and call.block.within(loop) and call.args and _holds(call.args[0], loss)):
            continue
        emptied = program.methods_on(kept, "clear", "pop") or any(
            e.place.code == call.receiver_place.code for e in writes()
        )
        if not kept.block.within(loop) and not emptied and not any(kept in sources(b.loss) for b in backwards(program)):
            yield call, call.receiver_place.quote


def _accumulates(event: Assign | Store) -> bool:
    statement = event.statement
    if isinstance(statement, ast.AugAssign):
        return isinstance(statement.op, ast.Add)
    is_sum = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.BinOp)
    return is_sum and any(
        isinstance(node, ast.expr) and node is not event.node and event.source.code(node) == event.place.code
        for node in ast.walk(statement)
    )


def _same_target(one: Assign | Store, other: Assign | Store) -> bool:
    if isinstance(one, Store) and isinstance(other, Store):
        return one.base is other.base and one.name == other.name
    return one.scope is other.scope and one.place.code == other.place.code


def _is_older(event: Assign | Store, loop: Loop) -> bool:
    """Whether the object that holds a sum was there before the loop."""
    if isinstance(event, Assign):
        return True
    base = event.base
    made = base.created if isinstance(base, Instance) else base.made_by
    block = base.block if isinstance(base, (Mapping, Seq)) else made.block if made else None
    return block is None or not block.within(loop)


def _written(program: Program, event: Event, backward: Backward) -> tuple[Event, Place | None]:
    """Where the loss is named: at the call that passes it to a meter, or else in the statement that keeps it."""
    for block in reversed(event.block.around(Invocation)):
        call = block.call
        if call and not backward.call.block.within(block):
            position = next((i for i, one in enumerate(call.args) if _holds(one, backward.loss)), None)
            if position is not None:
                return call, call.argument_place(position)
    names = set(program.names_for(backward.loss, event))
    named = (n for n in ast.walk(event.statement) if isinstance(n, (ast.Name, ast.Attribute)) and n is not event.node)
    return event, next((Place(event.source, node) for node in named if event.source.code(node) in names), None)
