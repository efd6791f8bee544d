"""An optimizer steps in a loop, but no `backward()` has computed gradients for that step.

Either nothing calls `backward()`, or it comes after the step and its gradients are cleared before the next one. The
weights keep their initial values, and no error is raised.

The rule is silent when the loop sets gradients itself, and when the loss is passed to code that may compute them.

## Wrong
```python
import torch

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in loader:
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    optimizer.step()
```

## Right
```python
import torch

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in loader:
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
```

## Fix
Call `backward()` on the loop's only loss, or move the step after it. Neither is safe: the weights now change.
"""

from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Loop
from trainlint.scripts.engine.values import is_a
from trainlint.scripts.fixes.moving import move_past
from trainlint.scripts.model import order
from trainlint.scripts.model.escapes import handed_over, is_out_of_sight
from trainlint.scripts.model.networks.gradients import (
    gradient_sources,
    may_compute_gradients_anywhere,
    touches_gradients,
)
from trainlint.scripts.model.networks.losses import losses
from trainlint.scripts.model.networks.modes import forwards
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.readers import computed_from
from trainlint.scripts.model.training.optimizers import Step, constructions, lent_out, steps
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits


def check(program: Program) -> Iterator[Report]:
    for step in steps(program):
        if step.call.block.loops and not step.call.arguments and constructions(step.optimizer):
            loop = step.call.block.loops[-1]
            if not program.unseen(E.COMPUTES_GRADIENTS, within=loop) and not touches_gradients(program, loop):
                yield from _judge(program, step, loop)


def _judge(program: Program, step: Step, loop: Loop) -> Iterator[Report]:
    passes = [call for call in gradient_sources(program) if call.block.within(loop.loops[0]) or call.block.detached]
    computed = [
        one.call for one in losses(program) if one.call.block.within(loop) and order.precedes(one.call, step.call)
    ]
    is_loss_kept = bool(computed) and not any(_is_handed_over(program, one) for one in computed)
    if not passes and (is_loss_kept or _has_no_backward_at_all(program, loop)):
        if not lent_out(program, step.optimizer):
            message = Message(
                "Nothing in this loop calls `backward()`, so this step has no gradients and changes nothing."
            )
            related = [(one.place, Message("the loss")) for one in computed[-1:]]
            yield Report(step.call, Severity.WARNING, message, related, [_add_backward(program, step.call, computed)])
    elif passes and all(call.block.within(loop) and call.index > step.call.index for call in passes):
        clears = program.doing_to(step.optimizer, E.CLEARS_GRADIENTS)
        inside = (call for call in clears if call.block.within(loop) and not order.open_arms(call, step.call.block))
        if clear := next((call for call in inside if not step.call.index < call.index < passes[-1].index), None):
            message = Message(
                "This step comes before `backward()`, and the gradients are cleared before the next step. The weights "
                "never change."
            )
            related = [
                (passes[0].place, Message("the gradients are computed here")),
                (clear.place, Message("the gradients are cleared here")),
            ]
            yield Report(step.call, Severity.WARNING, message, related, [_move_step(program, step.call, passes[-1])])


def _is_handed_over(program: Program, loss: Call) -> bool:
    """Whether code out of sight gets the loss, or what is computed from it with gradients."""
    calls = (one.made_by for one in computed_from(program, loss.result, E.CUTS_GRAPH) if one.made_by)
    return any(is_out_of_sight(call) and not call.api.effects for call in calls) or bool(
        handed_over(program, loss.result)
    )


def _has_no_backward_at_all(program: Program, loop: Loop) -> bool:
    """Whether a loop runs a network, no file computes gradients, and no unknown library is called for its effect."""
    if not any(one.call.block.within(loop) for one in forwards(program)) or may_compute_gradients_anywhere(program):
        return False
    calls = (call for call in program.calls if call.block.within(loop) and call.discarded and not call.skipped)
    return not any(is_out_of_sight(call) and not (call.receiver and is_a(call.receiver, E.HARMLESS)) for call in calls)


def _add_backward(program: Program, step: Call, computed: list[Call]) -> Fix | None:
    name = program.name_for(computed[0].result, step) if len(computed) == 1 else None
    if name is None or computed[0].scope is not step.scope or program.doing(E.CLIPS_GRADIENTS, E.ACCELERATOR):
        return None
    return edits.fix(
        Message("Call `backward()`"), edits.insert_before(step.source, step.statement, f"{name}.backward()")
    )


def _move_step(program: Program, step: Call, backward: Call) -> Fix | None:
    pair = order.side_by_side(step, backward)
    if pair is None or pair[0] is not step.statement or program.doing(E.CLIPS_GRADIENTS):
        return None
    return edits.fix(Message("Step after `backward()`"), *move_past(program, pair[2], pair[0], pair[1]))
