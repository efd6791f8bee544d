"""An optimizer steps directly on gradients that a `GradScaler` has scaled.

The gradients are 65536 times too large at first, and steps with infinite gradients are not skipped. SGD diverges at
once; Adam hides the scale until the first overflow turns the weights to NaN.

## Wrong
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler()
for x in loader:
    optimizer.zero_grad()
    scaler.scale(model(x).sum()).backward()
    optimizer.step()
```

## Right
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler()
for x in loader:
    optimizer.zero_grad()
    scaler.scale(model(x).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
```

## Fix
Step through the scaler, and update it if nothing does. It is not safe: the steps change.
"""

from collections.abc import Iterator

from trainlint.findings import Edit, Fix, Severity
from trainlint.scripts.effects import E
from trainlint.scripts.engine.values import Value
from trainlint.scripts.model import order
from trainlint.scripts.model.gradients import backwards_of
from trainlint.scripts.model.optimizers import Step, is_off, lent_out, steps
from trainlint.scripts.model.program import Program, may_be_same
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits


def check(program: Program) -> Iterator[Report]:
    for step in steps(program):
        passes = [] if step.scaler or step.call.arguments else backwards_of(program, step.call)
        last = passes[-1] if passes else None
        if last is None or last.scaled_by is None or not all(one.scaled_by for one in passes):
            continue
        scaler = last.scaled_by
        if is_off(scaler, step.call, defaults=True) or not order.surely_precedes(last.call, step.call, defaults=False):
            continue
        unscaling = (*program.doing_to(scaler, E.UNSCALES, E.READS_SCALE), *lent_out(program, scaler))
        through = [one.call for one in steps(program) if one.scaler and may_be_same(one.optimizer, step.optimizer)]
        if any(order.between(call, last.call, step.call) for call in (*unscaling, *through)):
            continue
        if any(not order.exclusive(call, last.call) and order.exclusive(call, step.call) for call in through):
            continue  # the other arm of a test of whether the scaler is on
        yield Report(
            step.call,
            Severity.WARNING,
            f"`{step.spelled}` steps on gradients that are still multiplied by the loss scale, and does not skip "
            "overflows. Step through the scaler.",
            [(last.call.place, "the loss is scaled here")],
            [None if through else _through_scaler(program, step, scaler)],
        )


def _through_scaler(program: Program, step: Step, scaler: Value) -> Fix | None:
    call, name = step.call, program.name_for(scaler, step.call)
    if name is None or not call.discarded:
        return None
    changes: list[Edit | None] = [edits.replace(call.place, f"{name}.step({step.spelled})")]
    if not any(order.precedes(call, update) for update in program.doing_to(scaler, E.UPDATES_SCALER)):
        changes.append(edits.insert_after(call.source, call.statement, f"{name}.update()"))
    return edits.fix("Step through the scaler", *changes)
