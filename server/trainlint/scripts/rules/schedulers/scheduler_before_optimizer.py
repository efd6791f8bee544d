"""A learning rate scheduler steps before its optimizer.

Since PyTorch 1.1 the scheduler's step must come after the optimizer's. The other order skips the first value of the
schedule and runs every later value one step early.

The severity is warning when the first step cuts the learning rate to a half or less for a whole epoch. Otherwise the
run is nearly the same, and the severity is info.

A scheduler that is given the epoch or a metric is not reported.

## Wrong
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 30)
for epoch in range(90):
    scheduler.step()
    for x in loader:
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
```

## Right
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 30)
for epoch in range(90):
    for x in loader:
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    scheduler.step()
```

## Fix
Move the scheduler's step after the optimizer's. It is not safe: the learning rates change.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.logic import is_const
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Const, objects
from trainlint.scripts.fixes.loop import move_scheduler_step
from trainlint.scripts.model import order
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.training.optimizers import are_different, lent_out, steps
from trainlint.scripts.rules import Report


def check(program: Program) -> Iterator[Report]:
    for call in program.doing(E.STEPS):
        makers = [one.made_by for one in objects(call.receiver)] if call.receiver and not call.arguments else []
        built = [one for one in makers if one and one.does(E.SCHEDULER)]
        optimizer = built[0].given("optimizer") if built and len(built) == len(makers) else None
        if optimizer is None or not call.block.loops or not order.in_every_round(call, call.block.loops[0]):
            continue
        taken = [one.call for one in steps(program) if not are_different(program, one.optimizer, optimizer)]
        later = [one for one in taken if order.precedes(call, one) and one.block.within(call.block.loops[-1])]
        if not later or any(order.precedes(one, call) for one in (*taken, *lent_out(program, optimizer))):
            continue
        if not program.unseen(E.STEPS, within=call.block.loops[0]):
            message = Message(
                "{receiver} steps before its optimizer, so the first learning rate is skipped and the schedule runs "
                "one step early.",
                receiver=call.receiver_place.quote,
            )
            yield Report(
                call,
                Severity.WARNING if _loses_an_epoch(call, later[0], built) else Severity.INFO,
                message,
                [(later[0].place, Message("the optimizer steps here"))],
                [move_scheduler_step(program, call, later[-1])],
            )


def _loses_an_epoch(call: Call, step: Call, built: list[Call]) -> bool:
    is_per_epoch = len(step.block.loops) > len(call.block.loops)
    return is_per_epoch and any(map(_falls_at_once, built))


def _falls_at_once(scheduler: Call) -> bool:
    factor, every = scheduler.given("gamma"), scheduler.given("step_size")
    is_steep = factor is None or (type(factor) is Const and type(factor.value) is float and factor.value <= 0.5)
    return scheduler.does(E.DECAYS_BY_FACTOR) and is_steep and (every is None or is_const(every, 1))
